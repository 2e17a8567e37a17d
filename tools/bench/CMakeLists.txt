if(NOT WEFT_BUILD_BENCH)
  return()
endif()

set(WEFT_BENCH_ARCH native CACHE STRING "The -march for weft-bench's plain loops and copy")

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
# Halide's own package configuration would load a second LLVM's CMake targets beside ours.
find_path(WEFT_HALIDE_INCLUDE_DIR Halide.h PATH_SUFFIXES halide14)
find_library(WEFT_HALIDE_LIBRARY NAMES Halide14)

weft_glob_sources(sources . rivals)
add_executable(weft-bench ${sources} rivals/plain.cpp rivals/copy.cpp)
target_include_directories(weft-bench PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(weft-bench PRIVATE
  weft::weft OpenMP::OpenMP_CXX fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)

# The rivals get every option that a careful person would give them.
set_source_files_properties(rivals/plain.cpp rivals/copy.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-march=${WEFT_BENCH_ARCH};-ffp-contract=fast")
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

if(WEFT_BUILD_TESTS)
  # Between them, these check the workloads' results at odd sizes. The times are not looked at.
  add_test(NAME bench/results COMMAND weft-bench --size 37 --rounds 5 --contenders weft,plain
    lbm19 jacobi7-compile call dot red-black bounce-back d3q27-compile jacobi7x32-periodic wave25x32-source tridiagonal cg
    jacobi7-tensors hdiff-tensors dg-tensors)
  add_test(NAME bench/json COMMAND ${CMAKE_COMMAND} -DBENCH=$<TARGET_FILE:weft-bench>
    -P ${PROJECT_SOURCE_DIR}/tests/tools/bench/check_json.cmake)
  set_tests_properties(bench/results bench/json PROPERTIES LABELS bench)
endif()
