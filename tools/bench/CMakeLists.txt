if(NOT WEFT_BUILD_BENCH)
  return()
endif()

set(WEFT_BENCH_ARCH native CACHE STRING "The -march for weft-bench's plain loops and copy")

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
# Halide's own package configuration would load a second LLVM's CMake targets beside ours.
find_path(WEFT_HALIDE_INCLUDE_DIR Halide.h PATH_SUFFIXES halide14)
find_library(WEFT_HALIDE_LIBRARY NAMES Halide14)

# The applications' code for a cell is also compiled at run time, as one text, for a GPU.
file(GLOB cell_headers CONFIGURE_DEPENDS applications/*/cells.hpp)
set(cell_source "")
foreach(header applications/cell.hpp ${cell_headers})
  file(READ ${header} text)
  string(REGEX REPLACE "#(pragma once|include)[^\n]*" "" text "${text}")
  string(APPEND cell_source "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
endforeach()
file(CONFIGURE OUTPUT cell_source.inc CONTENT "R\"cells(@cell_source@)cells\"\n" @ONLY)

# The rivals get every option that a careful person would give them.
set(rival_options -O3 -march=${WEFT_BENCH_ARCH} -ffp-contract=fast)
set_source_files_properties(rivals/plain.cpp rivals/copy.cpp PROPERTIES COMPILE_OPTIONS "${rival_options}")

# The applications are two libraries, so that a unity build reads their headers once for each set of options. The last
# two options here let loops with roots and choices be vectorized, and change no result.
file(GLOB loops CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} applications/*/plain.cpp applications/*/problem.cpp)
add_library(weft-bench-loops OBJECT ${loops} harness/dense.cpp)
target_compile_options(weft-bench-loops PRIVATE
  ${rival_options} $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed> -fno-math-errno -fno-trapping-math)

weft_glob_sources(programs applications)
list(REMOVE_ITEM programs ${loops})
add_library(weft-bench-programs OBJECT ${programs} harness/settings.cpp)
target_compile_options(weft-bench-programs PRIVATE -O0)  # these build formulas, and wait for other code

foreach(library weft-bench-loops weft-bench-programs)
  target_include_directories(${library} PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${library} PRIVATE weft::weft OpenMP::OpenMP_CXX fmt::fmt)
endforeach()

# weft-bench-mpi and the tests on ranks run the applications too.
add_library(weft-bench-applications STATIC $<TARGET_OBJECTS:weft-bench-loops> $<TARGET_OBJECTS:weft-bench-programs>)
target_include_directories(weft-bench-applications INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(weft-bench-applications PUBLIC weft::weft OpenMP::OpenMP_CXX fmt::fmt)

weft_glob_sources(sources . applications rivals)
list(REMOVE_ITEM sources harness/dense.cpp harness/settings.cpp)
add_executable(weft-bench ${sources} rivals/plain.cpp rivals/copy.cpp)
target_link_libraries(weft-bench PRIVATE weft-bench-applications CLI11::CLI11 nlohmann_json::nlohmann_json)

# These only parse and print, and their headers are slow to optimize.
set_source_files_properties(main.cpp harness/report.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)

if(WEFT_HALIDE_INCLUDE_DIR AND WEFT_HALIDE_LIBRARY)
  target_sources(weft-bench PRIVATE rivals/halide.cpp)
  set_source_files_properties(rivals/halide.cpp PROPERTIES COMPILE_OPTIONS -O1)
  target_include_directories(weft-bench SYSTEM PRIVATE ${WEFT_HALIDE_INCLUDE_DIR})
  target_link_libraries(weft-bench PRIVATE ${WEFT_HALIDE_LIBRARY})
else()
  message(STATUS "weft-bench is built without Halide; `tools/setup bench` installs it")
  target_sources(weft-bench PRIVATE rivals/no_halide.cpp)
endif()
