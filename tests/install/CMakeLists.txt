# A user's project. scripts/check_install chooses its languages and what it asks of find_package.
cmake_minimum_required(VERSION 3.19)
project(user LANGUAGES ${LANGUAGES})

find_package(stepwell ${WANTED} REQUIRED)
find_package(stepwell ${WANTED} REQUIRED) # as a second part of a project would

if(C IN_LIST LANGUAGES)
  add_executable(serial serial.c)
  target_link_libraries(serial PRIVATE stepwell::stepwell)
endif()

if(CXX IN_LIST LANGUAGES)
  add_executable(parallel parallel.cpp)
  target_link_libraries(parallel PRIVATE stepwell::mpi)
endif()

if(Fortran IN_LIST LANGUAGES)
  add_executable(simulation serial.f90)
  target_link_libraries(simulation PRIVATE stepwell::fortran)
endif()
