if not mpi_dep.found()
  subdir_done()
endif

# bench/run builds the same program for the peers.
executable('steps-stepwell', 'c/steps.c', 'c/stepwell.c', dependencies: stepwell_mpi_dep)
executable('steps-bare', 'c/steps.c', 'c/bare.c', dependencies: mpi_dep)
executable('scattered', 'c/scattered.c', dependencies: dependency('threads'))
if curl_dep.found()
  executable('transfers', 'c/transfers.c', dependencies: [curl_dep, dependency('threads')])
endif

parallel_hdf5_dep = dependency('hdf5-openmpi', required: false, include_type: 'system')
if parallel_hdf5_dep.found()
  executable('hdf5_funnel', 'hdf5_funnel.c', dependencies: [stepwell_mpi_dep, parallel_hdf5_dep])
endif
