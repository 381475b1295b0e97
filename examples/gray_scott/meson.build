# For this and the other C++ programs.
cpp17 = ['cpp_std=c++17']
mpi_cpp_args = ('-D' + ' -D'.join(mpi_definitions)).split()

if has_cpp and mpi_dep.found()
  executable(
    'gray_scott',
    'gray_scott.cpp',
    cpp_args: mpi_cpp_args,
    dependencies: stepwell_mpi_dep,
    override_options: cpp17,
  )
endif
