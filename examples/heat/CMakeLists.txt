# Builds heat.f90 against an installed Stepwell:
#     cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.19)
project(heat LANGUAGES Fortran)

find_package(MPI REQUIRED)
find_package(stepwell REQUIRED COMPONENTS fortran)

add_executable(heat heat.f90)
target_link_libraries(heat PRIVATE stepwell::fortran MPI::MPI_Fortran)
