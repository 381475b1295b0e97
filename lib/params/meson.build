params_sources = files(
  'compression.c',
  'encoding.c',
  'glob.c',
  'json.c',
  'lexer.c',
  'options.c',
  'params.c',
  'values.c',
)
