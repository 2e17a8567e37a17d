if(NOT TARGET weft-mpi OR NOT TARGET weft-io)
  add_test(NAME mpi COMMAND ${CMAKE_COMMAND} -E echo "skipped: these tests need weft::mpi and weft::io")
  set_tests_properties(mpi PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
  return()
endif()

weft_glob_sources(sources .)
list(REMOVE_ITEM sources applications.cpp)
add_executable(weft-mpi-tests ${sources})
target_link_libraries(weft-mpi-tests PRIVATE weft-test-main weft-test-support weft::mpi weft::io)
add_dependencies(weft-mpi-tests weft-hip-stand-in)

function(weft_add_mpi_test name ranks cases)
  add_test(NAME mpi/${name}
    COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:weft-mpi-tests> --run_test=${cases})
  set_tests_properties(mpi/${name} PROPERTIES ENVIRONMENT "${WEFT_MPI_ENVIRONMENT};${ARGN}" LABELS mpi PROCESSORS 2)
endfunction()

weft_add_mpi_test(eight 8 workloads,solvers,random_programs)
weft_add_mpi_test(four 4 statements,refusals,files,traffic,models,far_accesses,own_lists,deep_halos)
weft_add_mpi_test(tensors 3 shared_tensors)
weft_add_mpi_test(gradients 3 shared_gradients)
weft_add_mpi_test(stand-in 2 device WEFT_DEVICE=hip ${WEFT_STAND_IN_ENVIRONMENT})

add_test(NAME mpi/kill COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kill_in_save
  ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:weft-mpi-tests>)
set_tests_properties(mpi/kill PROPERTIES ENVIRONMENT "${WEFT_MPI_ENVIRONMENT}" LABELS mpi PROCESSORS 2)

if(TARGET weft-bench-applications)
  target_sources(weft-mpi-tests PRIVATE applications.cpp)
  target_link_libraries(weft-mpi-tests PRIVATE weft-bench-applications)
  weft_add_mpi_test(applications 8 applications)
endif()
