# cmake -S . -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.19)
project(gray_scott LANGUAGES CXX)

find_package(stepwell REQUIRED COMPONENTS mpi)

add_executable(gray_scott gray_scott.cpp)
target_compile_features(gray_scott PRIVATE cxx_std_17)
target_link_libraries(gray_scott PRIVATE stepwell::mpi)
