builtin_engine_sources = files(
  'bp/declaration.c',
  'builtin.c',
  'flush/flush.c',
  'hdf5/declaration.c',
  'hold/hold.c',
  'null/null.c',
)
builtin_engine_include = include_directories('.')
