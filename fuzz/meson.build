if not is_variable('story_dep')
  subdir_done()
endif

real_kernels = static_library(
  'real_kernels',
  '../lib/kernels/kernels.c',
  c_args: '-DSWI_KERNELS=real',
  include_directories: [core_include, builtin_engine_include],
  dependencies: xxhash_headers,
)

fuzz_targets = {
  'dataset': ['dataset.c', 'explore.c', 'blind_kernels.c', serial_team],
  'chunk': ['chunk.c'],
  'params': ['params.c'],
  'wire': ['wire.c', 'explore.c', 'blind_kernels.c', serial_team],
}

foreach name, sources : fuzz_targets
  target_dep = declare_dependency(
    sources: sources,
    include_directories: [core_include, builtin_engine_include],
    link_with: real_kernels,
    dependencies: story_dep,
  )
  mutate = executable(f'mutate_@name@', 'mutate.c', dependencies: target_dep)
  test(
    f'fuzz @name@',
    mutate,
    args: name == 'chunk' ? '50000' : '1000',
    env: {'STEPWELL_ENGINE_PATH': meson.project_build_root() / 'lib'},
    depends: part_targets,
    suite: 'faults',
    timeout: 300,
  )

  # scripts/torture sets up the build that these need.
  if ' '.join(get_option('c_args')).contains('fuzzer-no-link')
    mutator = name == 'dataset' ? ['in_place.c'] : []
    executable(f'fuzz_@name@', mutator, dependencies: target_dep, link_args: '-fsanitize=fuzzer')
  endif
endforeach
