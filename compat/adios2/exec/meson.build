# What `stepwell exec` puts into a program. It finds this folder from where libstepwell is.
auditor = shared_module(
  'stepwell-auditor',
  'auditor.c',
  'inside.c',
  name_prefix: '',
  c_args: [f'-DADIOS2_VERSION="@adios2_version@"', f'-DADIOS2_SOVERSION="@adios2_soversion@"'],
  dependencies: dependency('dl'),
  gnu_symbol_visibility: 'hidden',
  # It is loaded before any sanitizer could be.
  override_options: ['b_sanitize=none', 'b_coverage=false'],
  install: true,
  install_dir: adios2_root / 'exec',
  install_tag: 'runtime',
)
exec_files = files('adios2.py', 'open-mpi.conf')
install_data(exec_files, install_dir: adios2_root / 'exec', install_tag: 'runtime')

# The same folders in the build tree, as links.
custom_target(
  'exec-links',
  input: [auditor, exec_files],
  output: 'linked',
  command: [
    find_program('link_in_build'),
    meson.project_build_root(),
    adios2_version,
    '@OUTPUT@',
    '@INPUT@',
  ],
  build_by_default: true,
)
