# A user's project in C and Fortran, which sees only the installed package.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES C Fortran)

set(CMAKE_C_FLAGS "-std=c99 -pedantic -O2 -Wall -Werror")
set(CMAKE_Fortran_FLAGS "-std=f2018 -O2 -Wall -Werror -fcheck=bounds -ffpe-trap=invalid,zero,overflow")
find_package(weft 0.1 REQUIRED COMPONENTS fortran)

function(add_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

set(lessons ../../../../examples/bindings)
add_program(heat-c ${lessons}/heat.c weft::weft m)
add_program(heat-fortran ${lessons}/heat.f90 weft::fortran)
add_program(arrays-fortran arrays.f90 weft::fortran)
add_program(same-bits-fortran same_bits.f90 weft::fortran)

# This program takes `weft_array` from an exported header, which must agree with the library's.
find_program(tool weft REQUIRED)
add_custom_command(OUTPUT exported.h COMMAND ${tool} export ${CMAKE_SOURCE_DIR}/../../../api/heat.weft -o exported.c)
add_program(same-bits-c "same_bits.c;exported.h" weft::weft)
target_include_directories(same-bits-c PRIVATE ${CMAKE_BINARY_DIR})

if(WITH_MPI)
  find_package(MPI REQUIRED COMPONENTS Fortran)
  add_program(ranks-fortran ranks.f90 weft::fortran MPI::MPI_Fortran)
endif()
