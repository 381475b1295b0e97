cmocka_dep = dependency('cmocka', required: get_option('tests'))
if not cmocka_dep.found() or not is_variable('stepwell_dep')
  subdir_done()
endif

# test_NAME.c, each run once.
serial_tests = [
  'buffers',
  'byte_cache',
  'codecs',
  'compatibility',
  'copying',
  'costs',
  'deferred',
  'endless',
  'files',
  'follow',
  'joining',
  'late_costs',
  'lookups',
  'name_index',
  'null',
  'params_adios2',
  'params_adios2_files',
  'sharing',
  'split',
  'stats',
  'system',
  'type_names',
]

# conformance/test_NAME.c, each run once for every engine below.
conformance_tests = [
  'arrival',
  'attributes',
  'bad_reads',
  'bad_writes',
  'batches',
  'blocks',
  'kept_attributes',
  'many_names',
  'modes',
  'names',
  'pairs',
  'property',
  'ranges',
  'series',
  'steps',
  'types',
  'values',
  'visible_ranges',
]

# The same, but only by `meson test --suite slow`.
slow_tests = ['huge']

# The parameter files engines/NAME.json, each with the abilities (see support/engine.h) that its
# engine lacks. mpi_tests runs over them too.
conformance_engines = {
  'flush': [],
  'flush-deferred': ['follow'],
  'flush-segments': [],
  'flush-small-zstd': [],
  'hold': ['flush'],
  'logbook': [],
}

# What a loaded engine needs: where to find it, and the targets to build first.
engine_env = {'STEPWELL_ENGINE_PATH': logbook_folder, 'STEPWELL_INTERFACE': 'lo'}
engine_targets = [logbook_engine]
if is_variable('hdf5_engine_link')
  conformance_engines += {'hdf5': ['share'], 'hdf5-small-zlib': ['share']}
  engine_targets += hdf5_engine_link
endif

# scripts/test runs the suites "serial" and "disk" on a disk, and the others in /dev/shm.
disk_engines = ['native', 'flush', 'flush-deferred']

add_test_setup('default', exclude_suites: ['slow'], is_default: true)

support_needs = [
  stepwell_dep,
  cmocka_dep,
  dependency('threads'),
  cc.find_library('m', required: false),
]
support_dep = declare_dependency(
  link_with: static_library(
    'support',
    'support/check.c',
    'support/engine.c',
    'support/lifetimes.c',
    'support/model.c',
    'support/model_check.c',
    'support/random.c',
    'support/scratch.c',
    'support/settings.c',
    'support/shortcuts.c',
    'support/types.c',
    'support/usage.c',
    dependencies: support_needs,
  ),
  # Optimising a test takes longer than running it. The support library above is optimised.
  compile_args: '-O0',
  include_directories: 'support',
  dependencies: support_needs,
)

foreach name : serial_tests
  program = executable(f'test_@name@', f'test_@name@.c', dependencies: support_dep)
  test(name, program, depends: part_targets, suite: 'serial', timeout: 300)
endforeach

test(
  'params',
  executable('test_params', 'test_params.c', dependencies: support_dep),
  args: meson.project_source_root(), # for the manual and the examples
  suite: 'serial',
  timeout: 300,
)
test(
  'params_text',
  executable('test_params_text', 'test_params_text.c', dependencies: support_dep),
  suite: 'serial',
  timeout: 300,
)
test(
  'page_cache',
  executable(
    'test_page_cache',
    'test_page_cache.c',
    objects: stepwell_lib.extract_all_objects(recursive: true),
    link_with: core_objects,
    include_directories: core_include,
    dependencies: [support_dep, core_needs],
  ),
  suite: 'serial',
  timeout: 300,
)

test(
  'transforms',
  executable(
    'test_transforms',
    'test_transforms.c',
    link_with: core_objects,
    include_directories: core_include,
    c_args: '-ffp-contract=off',
    dependencies: support_dep,
  ),
  suite: 'serial',
  timeout: 300,
)

memory_storage = shared_module(
  'memory.storage',
  'storage/memory.c',
  name_prefix: '',
  dependencies: [stepwell_dep, dependency('threads')],
)
test(
  'planned_reads',
  executable(
    'test_planned_reads',
    'test_planned_reads.c',
    dependencies: [support_dep, dependency('dl')],
  ),
  env: {'STEPWELL_ENGINE_PATH': meson.current_build_dir()},
  depends: memory_storage,
  suite: 'serial',
  timeout: 300,
)

engine_arguments = {}
foreach engine, lacking : conformance_engines
  engine_arguments += {engine: [files(f'engines/@engine@.json'), lacking]}
endforeach

# One engine that skips blocks by their place, and one that leaves it all to the library.
program = executable('test_scattered', 'test_scattered.c', dependencies: support_dep)
foreach engine : ['flush', 'logbook']
  test(
    f'scattered on @engine@',
    program,
    args: engine_arguments[engine],
    env: engine_env,
    depends: engine_targets,
    suite: 'conformance',
  )
endforeach

foreach name : conformance_tests + slow_tests
  program = executable(f'test_@name@', f'conformance/test_@name@.c', dependencies: support_dep)
  foreach engine, arguments : engine_arguments
    suites = ['conformance'] + (engine in disk_engines ? ['disk'] : [])
    # These are long under the sanitizers, which see them on hdf5-small-zlib.
    if engine == 'hdf5' and name in ['pairs', 'property']
      suites += 'unsanitized'
    endif
    test(
      f'@name@ on @engine@',
      program,
      args: arguments,
      env: engine_env,
      depends: engine_targets,
      suite: name in slow_tests ? 'slow' : suites,
      is_parallel: name not in slow_tests,
      timeout: 300,
    )
  endforeach
  foreach engine : name in slow_tests ? [] : ['flush', 'flush-small-zstd']
    test(
      f'@name@ on @engine@ in memory',
      program,
      args: engine_arguments[engine],
      env: {'STEPWELL_ENGINE_PATH': meson.current_build_dir(), 'STEPWELL_TEST_URL': 'memory://'},
      depends: memory_storage,
      suite: ['conformance', 'memory'] + (engine == 'flush' ? ['unsanitized'] : []),
      timeout: 300,
    )
  endforeach
endforeach
