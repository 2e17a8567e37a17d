if(NOT WEFT_BUILD_BENCH OR NOT TARGET weft-mpi)
  return()
endif()

add_executable(weft-bench-mpi main.cpp)
target_compile_options(weft-bench-mpi PRIVATE -O0)  # it only waits for generated code
target_include_directories(weft-bench-mpi PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(weft-bench-mpi PRIVATE weft::mpi OpenMP::OpenMP_CXX fmt::fmt)
