builtin_engine_sources = files(
  'bp/declaration.c',
  'builtin.c',
  'flush/flush.c',
  'hdf5/declaration.c',
  'hold/hold.c',
  'null/null.c',
  'stream/contact.c',
  'stream/contents.c',
  'stream/inbox.c',
  'stream/options.c',
  'stream/packing.c',
  'stream/queue.c',
  'stream/reader.c',
  'stream/records.c',
  'stream/region.c',
  'stream/writer.c',
)
builtin_engine_include = include_directories('.')
