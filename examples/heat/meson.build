if not mpi_dep.found()
  subdir_done()
endif

heat = executable('heat', 'heat.c', dependencies: stepwell_mpi_dep)
heat_read = executable('heat_read', 'heat_read.c', dependencies: stepwell_mpi_dep)

if get_variable('has_mpi_f08', false)
  executable('heat_fortran', 'heat.f90', dependencies: [stepwell_fortran_dep, fortran_mpi_dep])
endif
