if not mpi_dep.found() or not is_variable('support_dep')
  subdir_done()
endif

# test_NAME.c, each run once, or once for every engine of tests/meson.build. Each launch has 8
# ranks, from which team.c forms the smaller teams.
native_team_tests = ['shards']
engine_team_tests = ['together', 'disagreement']

mpirun = find_program('mpirun', 'mpiexec')

# OpenMPI's settings for more ranks than cores on one machine, also as root. Others ignore them.
mpi_env = engine_env + {
  'OMPI_ALLOW_RUN_AS_ROOT': '1',
  'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
  'OMPI_MCA_btl': 'self,vader',
  'OMPI_MCA_hwloc_base_binding_policy': 'none',
  'OMPI_MCA_mpi_yield_when_idle': '1',
  'OMPI_MCA_pml': 'ob1',
  'OMPI_MCA_rmaps_base_oversubscribe': '1',
}

# Waiting ranks spin, so a launch has the machine to itself.
mpi_test_options = {'depends': engine_targets, 'is_parallel': false, 'timeout': 300}

# Launches are slow under the sanitizers, so that pass leaves out those that reach no other code.
sanitized_engines = ['native', 'flush', 'flush-deferred', 'hdf5']

# These differ from an engine that stays only in settings that other launches cover.
slow_engines = {
  'together': ['hdf5-small-zlib'],
  'disagreement': ['flush-small-zstd', 'hdf5-small-zlib'],
  'heat': ['flush-deferred', 'flush-segments', 'flush-small-zstd', 'hdf5-small-zlib'],
}

team_dep = declare_dependency(
  link_with: static_library('team', 'team.c', dependencies: [support_dep, stepwell_mpi_dep]),
  dependencies: [support_dep, stepwell_mpi_dep],
)

foreach name : native_team_tests + engine_team_tests
  program = executable(f'test_@name@', f'test_@name@.c', dependencies: team_dep)
  foreach engine, arguments : name in engine_team_tests ? engine_arguments : {'native': []}
    suites = ['mpi'] + (engine in disk_engines ? ['disk'] : [])
    suites += engine in slow_engines.get(name, []) ? ['slow'] : []
    test(
      f'@name@ on @engine@',
      mpirun,
      args: ['-n', '8', program, arguments],
      env: mpi_env,
      suite: suites + (engine in sanitized_engines ? [] : ['unsanitized']),
      kwargs: mpi_test_options,
    )
  endforeach
endforeach

attribute_owners = executable('test_attribute_owners', 'test_attribute_owners.c', dependencies: team_dep)
foreach engine, arguments : engine_arguments
  if engine in ['flush', 'flush-deferred', 'hold', 'hdf5']
    test(
      f'attribute_owners on @engine@',
      mpirun,
      args: ['-n', '4', attribute_owners, arguments],
      env: mpi_env,
      suite: engine == 'flush' ? 'mpi' : ['mpi', 'unsanitized'],
      kwargs: mpi_test_options,
    )
  endif
endforeach

test(
  'many_shards',
  mpirun,
  args: ['-n', '64', executable('test_many_shards', 'test_many_shards.c', dependencies: team_dep)],
  env: mpi_env,
  suite: 'slow',
  kwargs: mpi_test_options,
)

test(
  'misuse',
  mpirun,
  args: ['-n', '2', executable('test_misuse', 'test_misuse.c', dependencies: [support_dep, stepwell_mpi_dep])],
  env: mpi_env + {'LSAN_OPTIONS': 'detect_leaks=0'}, # MPI_Finalize leaks
  suite: 'mpi',
  kwargs: mpi_test_options,
)

foreach engine, arguments : engine_arguments
  suites = engine == 'flush' ? ['mpi'] : ['mpi', 'unsanitized']
  test(
    f'heat on @engine@',
    find_program('python3'),
    args: [files('check_heat.py'), mpirun.full_path(), heat, heat_read, arguments],
    env: mpi_env + {'LSAN_OPTIONS': 'detect_leaks=0'}, # MPI_Finalize leaks
    suite: suites + (engine in slow_engines['heat'] ? ['slow'] : []),
    kwargs: mpi_test_options,
  )
endforeach

foreach name : ['stream', 'stream_limits', 'stream_recovery']
  program = executable(f'test_@name@', f'test_@name@.c', 'sides.c', dependencies: team_dep)
  test(name, mpirun, args: ['-n', '5', program], env: mpi_env, suite: 'mpi', kwargs: mpi_test_options)
endforeach

test(
  'heat on stream',
  find_program('python3'),
  args: [files('check_heat.py'), mpirun.full_path(), heat, heat_read, files('../examples/params/stream.json')],
  env: mpi_env,
  suite: ['mpi', 'unsanitized'],
  kwargs: mpi_test_options,
)
