# All that speaks ADIOS2. These sources are compiled into libstepwell.
compat_sources = files(
  'params/file.c',
  'params/keys.c',
  'params/operators.c',
  'params/section.c',
  'params/tree.c',
  'params/xml.c',
  'params/yaml.c',
)

# These are compiled into the command.
compat_command_sources = files('bp_files.c', 'command/convert_bp.c')

# Headers are named from the top of the project, as in "compat/params/translate.h".
compat_include = include_directories('..')
