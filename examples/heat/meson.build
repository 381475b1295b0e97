if not mpi_dep.found()
  subdir_done()
endif

heat = executable('heat', 'heat.c', dependencies: stepwell_mpi_dep)
heat_read = executable('heat_read', 'heat_read.c', dependencies: stepwell_mpi_dep)
