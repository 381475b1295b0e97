# An application of ADIOS2 in all three languages, which knows nothing of Stepwell.
cmake_minimum_required(VERSION 3.18)
project(heat C CXX Fortran)
set(MPI_CXX_SKIP_MPICXX ON)

find_package(ADIOS2 2.10 REQUIRED COMPONENTS C CXX Fortran MPI)

add_executable(simulate simulate.F90 annotate.c)
target_link_libraries(simulate adios2::fortran_mpi adios2::c_mpi)

add_executable(analyse analyse.cpp)
target_link_libraries(analyse adios2::cxx)

# The other targets that projects name.
add_executable(version version.c)
target_link_libraries(version adios2::c)
foreach(name adios2 cxx_mpi cxx11 cxx11_mpi)
  add_executable(version_${name} version.c)
  target_link_libraries(version_${name} adios2::${name} adios2::c)
endforeach()
foreach(name fortran adios2_f)
  add_executable(start_${name} start.F90)
  target_link_libraries(start_${name} adios2::${name})
endforeach()
