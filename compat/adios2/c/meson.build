adios2_c_options = {
  'include_directories': include_directories('../include'),
  'gnu_symbol_visibility': 'inlineshidden',
  # These only convert arguments, so a quick build counts for more.
  'override_options': ['optimization=1', 'unity=on', 'unity_size=8'],
  'version': adios2_version,
  'soversion': adios2_soversion,
  'install': true,
  'install_dir': adios2_root / 'lib',
  'install_rpath': adios2_rpath,
  'install_tag': 'runtime',
}

adios2_c_lib = shared_library(
  'adios2_c',
  'adios.cpp',
  'attribute.cpp',
  'engine.cpp',
  'io.cpp',
  'lists.cpp',
  'variable.cpp',
  dependencies: adios2_core_dep,
  kwargs: adios2_c_options,
)

if mpi_dep.found()
  adios2_c_mpi_lib = shared_library(
    'adios2_c_mpi',
    'mpi.cpp',
    cpp_args: ('-D' + ' -D'.join(mpi_definitions)).split(),
    dependencies: [adios2_core_dep, stepwell_mpi_dep],
    kwargs: adios2_c_options,
  )
endif

install_data('../include/adios2_c.h', install_dir: adios2_root / 'include', install_tag: 'devel')
install_subdir('../include/adios2/c', install_dir: adios2_root / 'include/adios2', install_tag: 'devel')
