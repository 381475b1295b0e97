# The serial library is preferred, so that a serial program never loads MPI.
hdf5_dep = dependency(
  'hdf5-serial',
  version: '>=1.10.5',
  method: 'pkg-config',
  required: false,
  include_type: 'system',
)
hdf5_needs = []
if not hdf5_dep.found()
  hdf5_dep = dependency(
    'hdf5',
    language: 'c',
    version: '>=1.10.5',
    required: get_option('hdf5'),
    include_type: 'system',
  )
  if hdf5_dep.found() and cc.get_define('H5_HAVE_PARALLEL', prefix: '#include <H5pubconf.h>', dependencies: hdf5_dep) != ''
    hdf5_needs += dependency('mpi', language: 'c', required: get_option('hdf5'))
  endif
endif
foreach need : [hdf5_dep] + hdf5_needs
  if not need.found() or get_option('hdf5').disabled()
    subdir_done()
  endif
endforeach

hdf5_engine = shared_module(
  'hdf5',
  'array.c',
  'attributes.c',
  'bloom.c',
  'boxes.c',
  'changes.c',
  'checksums.c',
  'destination.c',
  'driver.c',
  'edits.c',
  'engine.c',
  'foreign.c',
  'foreign_array.c',
  'funnel.c',
  'heap.c',
  'history.c',
  'identity.c',
  'journaled.c',
  'library.c',
  'links.c',
  'lzf.c',
  'metadata.c',
  'names.c',
  'output.c',
  'put_log.c',
  'reader.c',
  'recognise.c',
  'rows.c',
  'scales.c',
  'step.c',
  'step_table.c',
  'table.c',
  'texts.c',
  'transfer.c',
  'types.c',
  'values.c',
  'writer.c',
  name_prefix: '',
  dependencies: [stepwell_dep, hdf5_dep, hdf5_needs, dependency('libxxhash'), dependency('threads')],
  gnu_symbol_visibility: 'hidden',
  # HDF5 keeps pointers to the file driver until the process ends.
  link_args: '-Wl,-z,nodelete',
  install: true,
  install_tag: 'runtime',
  install_dir: get_option('libdir') / 'stepwell-engines',
  install_rpath: '$ORIGIN/..',
)

# Where the library in the build tree looks for it.
hdf5_engine_link = custom_target(
  'hdf5-engine-link',
  input: hdf5_engine,
  output: 'linked',
  command: [
    'sh',
    '-c', 'mkdir -p "$1" && ln -sf ../../engines/hdf5/hdf5.so "$1" && touch "$2"',
    'sh',
    meson.project_build_root() / 'lib' / 'stepwell-engines',
    '@OUTPUT@',
  ],
  build_by_default: true,
)

if get_option('tests').allowed()
  executable('host', 'tests/host.c', dependencies: [stepwell_dep, hdf5_dep, hdf5_needs])
  shared_module('faults', 'tests/faults.c', name_prefix: '')
endif
