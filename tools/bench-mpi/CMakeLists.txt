if(NOT WEFT_BUILD_BENCH OR NOT TARGET weft-mpi)
  return()
endif()

find_package(CLI11 REQUIRED)

weft_glob_sources(sources .)
add_executable(weft-bench-mpi ${sources})
target_compile_options(weft-bench-mpi PRIVATE -O0)  # it only waits for generated code
target_link_libraries(weft-bench-mpi PRIVATE weft-bench-applications weft::mpi CLI11::CLI11)
