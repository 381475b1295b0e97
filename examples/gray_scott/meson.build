if has_cpp and mpi_dep.found()
  executable(
    'gray_scott',
    'gray_scott.cpp',
    dependencies: stepwell_mpi_dep,
    override_options: ['cpp_std=c++17'],
  )
endif
