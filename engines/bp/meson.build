bp_engine = shared_module(
  'bp',
  'array.c',
  'attributes.c',
  'catalog.c',
  'files.c',
  'launch.c',
  'process.c',
  'reader.c',
  name_prefix: '',
  dependencies: [stepwell_dep, dependency('libxxhash'), dependency('threads'), dependency('dl')],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_tag: 'runtime',
  install_dir: get_option('libdir') / 'stepwell-engines',
  install_rpath: '$ORIGIN/..',
)

# It does not link libstepwell, by which it knows the drop-in from ADIOS2.
bp_worker = executable(
  'bp-worker',
  'worker/adios2.c',
  'worker/cursor.c',
  'worker/main.c',
  'worker/read.c',
  'worker/survey.c',
  dependencies: [
    stepwell_dep.partial_dependency(includes: true),
    dependency('threads'),
    dependency('dl'),
  ],
  install: true,
  install_tag: 'runtime',
  install_dir: get_option('libdir') / 'stepwell-engines',
)

# Where the library in the build tree looks for it.
bp_engine_link = custom_target(
  'bp-engine-link',
  input: [bp_engine, bp_worker],
  output: 'linked',
  command: [
    'sh',
    '-c', 'mkdir -p "$1" && ln -sf ../../engines/bp/bp.so "$1" && touch "$2"',
    'sh',
    meson.project_build_root() / 'lib' / 'stepwell-engines',
    '@OUTPUT@',
  ],
  build_by_default: true,
)
