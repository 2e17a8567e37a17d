if(NOT TARGET weft-mpi OR NOT TARGET weft-io)
  add_test(NAME docs COMMAND ${CMAKE_COMMAND} -E echo "skipped: the code in the docs needs weft::mpi and weft::io")
  set_tests_properties(docs PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
  return()
endif()

set(folders $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES> ${MPI_CXX_INCLUDE_DIRS})
add_test(NAME docs COMMAND_EXPAND_LISTS
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compile_blocks ${CMAKE_CXX_COMPILER} -I${WEFT_INCLUDE_DIR}
    "-isystem$<JOIN:${folders},;-isystem>" "-D$<JOIN:${MPI_CXX_COMPILE_DEFINITIONS},;-D>")
set_tests_properties(docs PROPERTIES LABELS docs)
