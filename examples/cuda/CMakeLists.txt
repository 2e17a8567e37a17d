# Weft itself needs no CUDA toolkit; this lesson does, for cuBLAS and Thrust.
find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cublas OR NOT TARGET CUDA::cudart)
  return()
endif()

# A plain command, because enabling the CUDA language would slow every configuration for the sake of one file.
set(source ${CMAKE_CURRENT_SOURCE_DIR}/cublas_thrust.cu)
set(object ${CMAKE_CURRENT_BINARY_DIR}/cublas_thrust.o)
add_custom_command(OUTPUT ${object}
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -I${WEFT_INCLUDE_DIR} -MD -MF ${object}.d -c ${source} -o ${object}
  DEPENDS ${source}
  DEPFILE ${object}.d
  VERBATIM)
add_executable(cublas_thrust ${object})
set_target_properties(cublas_thrust PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(cublas_thrust PRIVATE weft::weft CUDA::cublas CUDA::cudart)
add_dependencies(examples cublas_thrust)
if(WEFT_BUILD_TESTS)
  add_test(NAME example/cublas_thrust COMMAND cublas_thrust)
  set_tests_properties(example/cublas_thrust PROPERTIES LABELS example SKIP_RETURN_CODE 77)
endif()
