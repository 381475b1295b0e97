# All that speaks ADIOS2. These sources are compiled into libstepwell.
compat_sources = files()

# Headers are named from the top of the project, as in "compat/params/translate.h".
compat_include = include_directories('..')
