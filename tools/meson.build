# commands/ has a file for each subcommand. They share cli/ (arguments and signals), print/, read/,
# write/ (making a new dataset) and python/ (the hand-over). Of the library they see only include/.

# Relative to the program, so that an installed tree can be moved.
command_rpath = '$ORIGIN' / fs.relative_to(
  get_option('prefix') / get_option('libdir'),
  get_option('prefix') / get_option('bindir'),
)

stepwell_command = executable(
  'stepwell',
  compat_command_sources,
  'base/interrupt.c',
  'cli/arguments.c',
  'cli/patterns.c',
  'cli/slices.c',
  'commands/convert.c',
  'commands/dump.c',
  'commands/dump_npy.c',
  'commands/dump_text.c',
  'commands/info.c',
  'commands/ls.c',
  'commands/pack.c',
  'commands/params.c',
  'commands/plot.c',
  'commands/reindex.c',
  'commands/repair.c',
  'commands/verify.c',
  'main.c',
  'print/escape.c',
  'print/numbers.c',
  'print/output.c',
  'print/progress.c',
  'print/values.c',
  'python/helper.c',
  'python/python.c',
  'read/dataset.c',
  'read/history.c',
  'read/omissions.c',
  'read/pieces.c',
  'read/scratch.c',
  'write/attributes.c',
  'write/copy.c',
  'write/definitions.c',
  'write/files.c',
  'write/replaceable.c',
  'write/rewrite.c',
  'write/room.c',
  'write/rows.c',
  'write/settings.c',
  'write/settle.c',
  'write/staging.c',
  'write/team.c',
  'write/thread_comm.c',
  include_directories: compat_include,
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

if not get_option('python')
  shared_module('mishap', 'tests/mishap.c', name_prefix: '')
endif
