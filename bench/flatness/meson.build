if mpi_dep.found()
  executable('flat_job', 'job.c', 'probe.c', dependencies: stepwell_mpi_dep)
endif
