core_sources = files(
  'agree/attributes.c',
  'agree/corrections.c',
  'agree/gather.c',
  'agree/growth.c',
  'agree/group.c',
  'agree/late.c',
  'agree/live_values.c',
  'agree/observer.c',
  'agree/records.c',
  'agree/report.c',
  'agree/root.c',
  'agree/round.c',
  'agree/rows.c',
  'agree/summary.c',
  'agree/topology.c',
  'api/checks.c',
  'api/copy.c',
  'api/engines.c',
  'api/opened.c',
  'api/placement.c',
  'api/read/array.c',
  'api/read/attributes.c',
  'api/read/batch.c',
  'api/read/blocks.c',
  'api/read/corrections.c',
  'api/read/fields.c',
  'api/read/get.c',
  'api/read/jpeg.c',
  'api/read/listing.c',
  'api/read/names.c',
  'api/read/open.c',
  'api/read/part_names.c',
  'api/read/parts.c',
  'api/read/positions.c',
  'api/read/range.c',
  'api/read/reader.c',
  'api/read/search.c',
  'api/read/select.c',
  'api/read/series.c',
  'api/read/verify.c',
  'api/stats.c',
  'api/write/block.c',
  'api/write/compression.c',
  'api/write/corrections.c',
  'api/write/definitions.c',
  'api/write/open.c',
  'api/write/put.c',
  'api/write/removals.c',
  'api/write/steps.c',
  'api/write/variables.c',
  'attributes/late_entry.c',
  'attributes/list.c',
  'attributes/map.c',
  'attributes/prefixed_name.c',
  'attributes/set.c',
  'base/bytes.c',
  'base/description.c',
  'base/error.c',
  'base/glob.c',
  'base/map.c',
  'base/meter.c',
  'base/system.c',
  'base/times.c',
  'base/type_maker.c',
  'base/type_parser.c',
  'base/type_table.c',
  'base/types.c',
  'base/utf8.c',
  'base/version.c',
  'base/view.c',
  'chunk/chunk.c',
  'chunk/codec.c',
  'chunk/estimate.c',
  'chunk/extent.c',
  'chunk/grid.c',
  'chunk/jpeg.c',
  'chunk/predict.c',
  'chunk/quantise.c',
  'exec/executor.c',
  'exec/pool.c',
  'exec/queue.c',
  'exec/tasks.c',
  'json/json.c',
  'json/values.c',
  'native/copy/copy.c',
  'native/copy/publish.c',
  'native/copy/snapshot.c',
  'native/copy/target.c',
  'native/copy/transfer.c',
  'native/format/dropped_rows.c',
  'native/format/files.c',
  'native/format/header.c',
  'native/format/kept.c',
  'native/format/manifest.c',
  'native/format/segmented.c',
  'native/format/table_writer.c',
  'native/format/variable.c',
  'native/names/indexer.c',
  'native/names/lookup.c',
  'native/names/scan.c',
  'native/read/array.c',
  'native/read/arrival.c',
  'native/read/attributes.c',
  'native/read/blocks.c',
  'native/read/cache.c',
  'native/read/dataset.c',
  'native/read/ending.c',
  'native/read/frames.c',
  'native/read/kept.c',
  'native/read/open_files.c',
  'native/read/rows.c',
  'native/read/salvage.c',
  'native/read/steps.c',
  'native/read/strings.c',
  'native/read/table.c',
  'native/read/verify.c',
  'native/reader.c',
  'native/recognise.c',
  'native/write/aggregator.c',
  'native/write/commit.c',
  'native/write/compressor.c',
  'native/write/encoder.c',
  'native/write/history.c',
  'native/write/journal.c',
  'native/write/keeping.c',
  'native/write/opening.c',
  'native/write/participant.c',
  'native/write/recovery.c',
  'native/write/retention.c',
  'native/write/shard.c',
  'native/write/step_table.c',
  'native/write/store.c',
  'native/write/upkeep.c',
  'net/comm.c',
  'net/link.c',
  'params/compression.c',
  'params/engine_options.c',
  'params/options.c',
  'params/params.c',
  'plan/box_tree.c',
  'plan/columns.c',
  'plan/cover.c',
  'plan/memo.c',
  'plan/plan.c',
  'plan/scatter.c',
  'plan/selection.c',
  'plan/tiles.c',
  'plan/walk.c',
  'sort/merge.c',
  'sort/name_table.c',
  'sort/sorter.c',
  'storage/byte_cache.c',
  'storage/claim.c',
  'storage/file.c',
  'storage/folder.c',
  'storage/lock.c',
  'storage/plugin.c',
  'storage/posix/calls.c',
  'storage/posix/growth.c',
  'storage/posix/paths.c',
  'storage/posix/permissions.c',
  'storage/posix/table.c',
  'storage/spool.c',
  'stream/audience.c',
  'stream/contact.c',
  'stream/engine.c',
  'stream/inbox.c',
  'stream/options.c',
  'stream/outlet.c',
  'stream/peer.c',
  'stream/proof.c',
  'stream/queue.c',
  'stream/reader.c',
  'stream/server.c',
  'stream/shards.c',
  'stream/writer.c',
)

core_include = [public_include, include_directories('.'), compat_include]
xxhash_dep = required_deps['libxxhash']
core_needs = [dependency('dl'), dependency('threads'), cc.find_library('m', required: false)]
foreach name, found : required_deps
  if name != 'libxxhash' # compiled into the kernels
    core_needs += found
  endif
endforeach

# The same source once for each instruction set; the library picks one at run time.
kernel_flags = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  kernel_flags += {'avx2': ['-mavx2'], 'avx512': ['-mavx512f', '-mavx512bw']}
endif
core_objects = []
foreach name, flags : kernel_flags
  core_objects += static_library(
    f'kernels_@name@',
    'kernels/kernels.c',
    'kernels/transforms.c',
    c_args: [
      f'-DSWI_KERNELS=swi_kernels_@name@',
      f'-DSWI_TRANSFORMS=swi_transforms_@name@',
      '-ffp-contract=off',
      flags,
    ],
    include_directories: core_include,
    dependencies: xxhash_dep.partial_dependency(compile_args: true, includes: true),
    gnu_symbol_visibility: 'hidden',
    override_options: ['optimization=3'],
    pic: true,
  )
endforeach

core_flags = cc.get_supported_arguments('-fno-semantic-interposition', '-fno-plt')

# Like plug-ins, the built-in engines see only the public headers.
core_objects += static_library(
  'engines',
  builtin_engine_sources,
  c_args: core_flags,
  include_directories: public_include,
  implicit_include_directories: false,
  dependencies: xxhash_dep.partial_dependency(compile_args: true, includes: true),
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

stepwell_lib = library(
  'stepwell',
  core_sources,
  compat_sources,
  c_args: [
    core_flags,
    '-DSWI_LIBDIR="@0@"'.format(get_option('prefix') / get_option('libdir')),
  ],
  include_directories: [core_include, builtin_engine_include],
  dependencies: core_needs,
  link_whole: core_objects,
  gnu_symbol_visibility: 'hidden',
  soversion: soversion,
  install: true,
)
stepwell_dep = declare_dependency(link_with: stepwell_lib, include_directories: public_include)
install_headers(
  '../include/stepwell.h',
  '../include/stepwell_engine.h',
  '../include/stepwell_storage.h',
)

turbojpeg_dep = dependency('libturbojpeg', version: '>=2.1', required: get_option('jpeg'))
curl_dep = dependency('libcurl', version: '>=7.88', required: get_option('http'))
crypto_dep = dependency('libcrypto', required: get_option('http'))
has_http = curl_dep.found() and crypto_dep.found()

# The parts that are loaded when first used: the sources and the dependencies of each.
loaded_parts = {}
if turbojpeg_dep.found()
  loaded_parts += {'jpeg.codec': [files('chunk/jpeg/turbo.c'), turbojpeg_dep]}
endif
if has_http
  http_sources = files(
    'storage/http/account.c',
    'storage/http/connections.c',
    'storage/http/lease.c',
    'storage/http/objects.c',
    'storage/http/request.c',
    'storage/http/spool.c',
    'storage/http/table.c',
  )
  http_deps = [stepwell_dep, curl_dep, crypto_dep, required_deps['expat'], required_deps['libdeflate']]
  loaded_parts += {'http.storage': [http_sources, http_deps + dependency('threads')]}
endif

part_targets = []
foreach name, needs : loaded_parts
  part = shared_module(
    name,
    needs[0],
    name_prefix: '',
    include_directories: core_include,
    dependencies: needs[1],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_tag: 'runtime',
    install_dir: get_option('libdir') / 'stepwell-engines',
    install_rpath: '$ORIGIN/..',
  )
  # Where the library in the build tree looks for it.
  part_targets += custom_target(
    f'@name@-link',
    input: part,
    output: f'@name@-linked',
    command: [
      'sh',
      '-c', f'mkdir -p "$1" && ln -sf ../@name@.so "$1" && touch "$2"',
      'sh',
      meson.current_build_dir() / 'stepwell-engines',
      '@OUTPUT@',
    ],
    build_by_default: true,
  )
endforeach

pkgconfig = import('pkgconfig')
pkgconfig.generate(stepwell_lib, description: 'Streaming, self-describing scientific I/O')

# In C++, mpi.h would otherwise bring in the bindings that MPI 3 removed, and need their library.
mpi_definitions = ['MPICH_SKIP_MPICXX', 'OMPI_SKIP_MPICXX']

if mpi_dep.found()
  stepwell_mpi_lib = library(
    'stepwell-mpi',
    'net/mpi/mpi_comm.c',
    'net/mpi/stats.c',
    include_directories: core_include,
    dependencies: [stepwell_dep, mpi_dep, cc.find_library('rt', required: false)],
    gnu_symbol_visibility: 'hidden',
    soversion: soversion,
    install: true,
    install_rpath: '$ORIGIN',
  )
  stepwell_mpi_dep = declare_dependency(
    link_with: stepwell_mpi_lib,
    dependencies: [stepwell_dep, mpi_dep],
  )
  install_headers('../include/stepwell_mpi.h')
  pkgconfig.generate(
    stepwell_mpi_lib,
    description: 'Stepwell on MPI',
    libraries: [stepwell_lib, mpi_dep, '-pthread'], # stepwell.hpp starts a thread
    extra_cflags: ('-D' + ' -D'.join(mpi_definitions)).split(),
  )
endif
