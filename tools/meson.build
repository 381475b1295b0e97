# Relative to the program, so that an installed tree can be moved.
fs = import('fs')
command_rpath = get_option('prefix') / get_option('libdir')
if not fs.is_absolute(get_option('bindir')) and not fs.is_absolute(get_option('libdir'))
  command_rpath = '$ORIGIN'
  foreach part : get_option('bindir').split('/')
    command_rpath = command_rpath / '..'
  endforeach
  command_rpath = command_rpath / get_option('libdir')
endif

stepwell_command = executable(
  'stepwell',
  'arguments.c',
  'convert.c',
  'copy.c',
  'dataset.c',
  'definitions.c',
  'dump.c',
  'dump_npy.c',
  'dump_text.c',
  'escape.c',
  'history.c',
  'info.c',
  'interrupt.c',
  'ls.c',
  'main.c',
  'numbers.c',
  'output.c',
  'params.c',
  'patterns.c',
  'pieces.c',
  'progress.c',
  'python.c',
  'reindex.c',
  'repair.c',
  'rewrite.c',
  'scratch.c',
  'settings.c',
  'slices.c',
  'staging.c',
  'team.c',
  'thread_comm.c',
  'values.c',
  'verify.c',
  dependencies: [
    stepwell_dep,
    dependency('libcjson'),
    dependency('threads'),
    cc.find_library('m', required: false),
  ],
  install: true,
  # In a wheel it lives in the package, and meson-python points it at the library.
  install_dir: get_option('python') ? package_folder : get_option('bindir'),
  install_rpath: get_option('python') ? '' : command_rpath,
  install_tag: 'runtime',
)
