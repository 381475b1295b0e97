# Each folder uses only those before it: base/, print/, cli/ (the command line), read/, write/ (making
# a new dataset), python/ (the hand-over), and commands/, which has a file for each subcommand. Of the
# library they see only include/, and they share the inline helpers of engines/common/.
command_library = static_library(
  'command',
  compat_command_sources,
  '../compat/adios2/exec/inside.c',
  'base/extensions.c',
  'base/interrupt.c',
  'cli/arguments.c',
  'cli/patterns.c',
  'cli/slices.c',
  'commands/convert.c',
  'commands/copy.c',
  'commands/dump.c',
  'commands/dump_npy.c',
  'commands/dump_text.c',
  'commands/exec.c',
  'commands/info.c',
  'commands/ls.c',
  'commands/merge.c',
  'commands/pack.c',
  'commands/params.c',
  'commands/plot.c',
  'commands/reindex.c',
  'commands/repair.c',
  'commands/verify.c',
  'print/escape.c',
  'print/numbers.c',
  'print/output.c',
  'print/progress.c',
  'print/times.c',
  'print/values.c',
  'python/export.c',
  'python/handover.c',
  'read/cover.c',
  'read/dataset.c',
  'read/history.c',
  'read/input.c',
  'read/omissions.c',
  'read/pieces.c',
  'read/scratch.c',
  'run.c',
  'write/attributes.c',
  'write/copy.c',
  'write/corrections.c',
  'write/definitions.c',
  'write/newest.c',
  'write/rows.c',
  'write/settings.c',
  'write/settle.c',
  'write/staging.c',
  'write/steps.c',
  'write/team.c',
  'write/thread_comm.c',
  'write/transfer.c',
  include_directories: compat_include,
  dependencies: [
    stepwell_dep,
    dependency('dl'),
    dependency('libcjson'),
    dependency('threads'),
    cc.find_library('m', required: false),
  ],
  gnu_symbol_visibility: 'hidden',
)
command_dep = declare_dependency(
  link_with: command_library,
  include_directories: ['.', compat_include],
  dependencies: stepwell_dep,
)

# In a wheel, the command is the Python module _stepwell_command.
if get_option('python')
  subdir_done()
endif

stepwell_command = executable(
  'stepwell',
  'main.c',
  dependencies: command_dep,
  install: true,
  # Relative to the program, so that an installed tree can be moved.
  install_rpath: '$ORIGIN' / fs.relative_to(
    get_option('prefix') / get_option('libdir'),
    get_option('prefix') / get_option('bindir'),
  ),
  install_tag: 'runtime',
)

shared_module('mishap', 'tests/mishap.c', name_prefix: '')
