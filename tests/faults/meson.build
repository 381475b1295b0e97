if get_option('tests').disabled() or not cmocka_dep.found()
  subdir_done()
endif

xxhash_headers = xxhash_dep.partial_dependency(compile_args: true, includes: true)

# These programs hold the library's own objects, so that the linker can put seam.c under them.
story_dep = declare_dependency(
  link_with: static_library(
    'story',
    'audit.c',
    'harness.c',
    'play.c',
    'story.c',
    objects: stepwell_lib.extract_all_objects(recursive: true),
    link_with: core_objects,
    include_directories: core_include,
    dependencies: xxhash_headers,
  ),
  include_directories: [public_include, core_include, '.'],
  dependencies: core_needs,
)
serial_team = files('team_serial.c')

wrapped = [
  'ZSTD_createCCtx ZSTD_createDCtx ZSTD_freeCCtx ZSTD_freeDCtx libdeflate_alloc_compressor',
  'libdeflate_alloc_decompressor libdeflate_free_compressor libdeflate_free_decompressor',
  'calloc free malloc realloc strdup strndup vasprintf pthread_create',
  'close closedir fcntl64 fdatasync fdopendir fstat64 fstatat64 fsync ftruncate64 mkdir openat64',
  'pread64 pwrite64 pwritev64 readdir64 renameat shm_open stat64 sync_file_range unlinkat',
]
seam_dep = declare_dependency(
  link_whole: static_library(
    'seam',
    'seam.c',
    'seam_files.c',
    'seam_memory.c',
    'tape.c',
    dependencies: story_dep,
  ),
  link_args: '-Wl,--wrap=' + ',--wrap='.join(' '.join(wrapped).split()),
  dependencies: story_dep,
)

actor = executable('actor', 'actor.c', serial_team, dependencies: seam_dep)

# test_NAME.c: what it is made of, and the arguments of its quick share. scripts/torture has the long
# runs.
fault_tests = {
  'allocations': [[], seam_dep, []],
  'failing_types': [[], seam_dep, []],
  'failing_writes': [[], seam_dep, ['1']],
  'failing_reads': [[], seam_dep, ['19']],
  'kills': [['job.c'], story_dep, ['48', actor.full_path()]],
  'power_loss': [['job.c', 'disk.c'], seam_dep, ['12', '15', actor.full_path()]],
  'damage': [[], seam_dep, ['360']],
  'threads': [[], story_dep, ['1']],
}
# A sanitizer reserves more address space than the limit allows.
if get_option('b_sanitize') == 'none'
  fault_tests += {'small_memory': [[], story_dep, ['320']]}
endif

# A killed process tells a sanitizer nothing, and power_loss has the same recovery run under them.
suites = {'kills': ['faults', 'unsanitized']}

fault_programs = {}
foreach name, parts : fault_tests
  program = executable(f'test_@name@', f'test_@name@.c', parts[0], serial_team, dependencies: parts[1])
  test(name, program, args: parts[2], depends: actor, suite: suites.get(name, 'faults'), timeout: 300)
  fault_programs += {name: program}
endforeach

test(
  'failing_writes at every call of a new dataset',
  fault_programs['failing_writes'],
  args: ['0', 'hold'],
  suite: 'faults',
  timeout: 300,
)

foreach name, args : {'kills': ['0'], 'power_loss': ['0', '1']}
  test(
    f'@name@ at every change of a replacement',
    fault_programs[name],
    args: args + actor.full_path(),
    depends: actor,
    suite: suites.get(name, 'faults'),
    timeout: 300,
  )
endforeach

valgrind = find_program('valgrind', required: false)
if valgrind.found() and get_option('b_sanitize') == 'none'
  test(
    'writer and reader under valgrind',
    valgrind,
    args: ['-q', '--error-exitcode=1', '--leak-check=full', fault_programs['damage'], '6'],
    suite: 'faults',
    timeout: 300,
  )
endif

if not is_variable('mpirun')
  subdir_done()
endif

mpi_seam_dep = declare_dependency(
  sources: ['team_mpi.c', '../../lib/net/mpi/mpi_comm.c'],
  include_directories: core_include,
  dependencies: [seam_dep, mpi_dep],
)
actor_mpi = executable('actor_mpi', 'actor.c', dependencies: mpi_seam_dep)
failing_mpi = executable('test_failing_writes_mpi', 'test_failing_writes.c', dependencies: mpi_seam_dep)
job = [mpirun.full_path(), '-n', '3', actor_mpi.full_path()]

mpi_fault_tests = {
  'failing_writes': [mpirun, ['-n', '4', failing_mpi, '1', 'create,rewind,retain']],
  'kills': [fault_programs['kills'], ['4', job]],
  'power_loss': [fault_programs['power_loss'], ['2', '25', job]],
}
foreach name, command : mpi_fault_tests
  test(
    f'@name@ on MPI',
    command[0],
    args: command[1],
    # MPI_Finalize leaks; the seam counts the library's own allocations.
    env: mpi_env + {'LSAN_OPTIONS': 'detect_leaks=0', 'OMPI_MCA_odls_base_sigkill_timeout': '0'},
    depends: actor_mpi,
    suite: suites.get(name, 'faults'),
    is_parallel: false,
    timeout: 300,
  )
endforeach
