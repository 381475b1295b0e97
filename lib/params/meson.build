params_sources = files(
  'compression.c',
  'engine_options.c',
  'fit.c',
  'options.c',
  'params.c',
)
