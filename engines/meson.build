builtin_engine_sources = files('flush/flush.c', 'hold/hold.c', 'null/null.c')
builtin_engine_include = include_directories('.')
