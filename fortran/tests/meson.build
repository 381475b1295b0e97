if not is_variable('stepwell_fortran_dep') or not is_variable('support_dep')
  subdir_done()
endif

checks_dep = declare_dependency(
  link_with: static_library('checks', 'checks.f90', dependencies: stepwell_fortran_dep),
  dependencies: stepwell_fortran_dep,
)
# gfortran takes what sw_load allocates for uninitialised.
flags = ['-std=f2018', '-Wno-compare-reals', '-Wno-uninitialized']

# The programs write in the current folder.
in_scratch = [
  '-c',
  'program=$(realpath "$0") && cd "$(mktemp -d)" && trap \'rm -r "$PWD"\' EXIT && "$@" "$program"',
]

program = executable('serial', 'serial.f90', fortran_args: flags, dependencies: checks_dep)
test('Fortran', find_program('sh'), args: [in_scratch, program], suite: 'fortran', timeout: 120)

if not has_mpi_f08
  subdir_done()
endif

program = executable(
  'parallel',
  'parallel.f90',
  fortran_args: flags,
  dependencies: [checks_dep, fortran_mpi_dep],
)
foreach ranks : ['1', '3']
  test(
    f'Fortran with -n @ranks@',
    find_program('sh'),
    args: [in_scratch, program, mpirun.full_path(), '-n', ranks],
    env: mpi_env + {'LSAN_OPTIONS': 'detect_leaks=0'}, # MPI_Finalize leaks
    suite: 'fortran',
    kwargs: mpi_test_options,
  )
endforeach
