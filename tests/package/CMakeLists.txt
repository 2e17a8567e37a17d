if(TARGET weft-mpi AND TARGET weft-io)
  set(on_two_ranks env ${WEFT_MPI_ENVIRONMENT} ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2)
endif()
add_test(NAME package/find_package
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/use_installed ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER}
    ${on_two_ranks})
add_test(NAME package/exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_exports $<TARGET_FILE:weft>)
add_test(NAME package/deb COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/use_deb ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER})
set_tests_properties(package/deb package/find_package package/exports PROPERTIES LABELS package)
