# C, Fortran and Python as their users meet them: against an installed copy, from a project that has no C++.

function(weft_has_numpy result program)
  execute_process(COMMAND ${program} -c "import numpy" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(WEFT_PYTHON python3 VALIDATOR weft_has_numpy DOC "A Python with NumPy, for the tests")
find_program(WEFT_FORTRAN gfortran DOC "A Fortran compiler, for the tests")
if(NOT WEFT_PYTHON OR NOT WEFT_FORTRAN OR NOT TARGET weft-tool)
  add_test(NAME bindings COMMAND ${CMAKE_COMMAND} -E echo "skipped: they need NumPy, gfortran and the tool")
  set_tests_properties(bindings PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
  return()
endif()

set(scratch ${CMAKE_CURRENT_BINARY_DIR}/scratch)
set(lessons ${PROJECT_SOURCE_DIR}/examples/bindings)
set(python_tests ${CMAKE_CURRENT_SOURCE_DIR}/../python)
if(TARGET weft-mpi)
  set(with_mpi -DWITH_MPI=ON)
endif()
add_test(NAME bindings/install
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_and_build ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR} ${scratch}
    -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER} -DCMAKE_Fortran_COMPILER=${WEFT_FORTRAN} ${with_mpi})
set_tests_properties(bindings/install PROPERTIES LABELS package FIXTURES_SETUP bindings)

function(weft_add_binding_test name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${lessons})
  set_tests_properties(${name} PROPERTIES LABELS package FIXTURES_REQUIRED bindings SKIP_RETURN_CODE 77
    ENVIRONMENT "PYTHONPATH=${scratch}/prefix/${WEFT_PYTHON_DIR};PYTHONDONTWRITEBYTECODE=1")
endfunction()

weft_add_binding_test(example/bindings/c ${scratch}/build/heat-c)
weft_add_binding_test(example/bindings/fortran ${scratch}/build/heat-fortran)
weft_add_binding_test(example/bindings/python ${WEFT_PYTHON} heat.py)
set_property(TEST example/bindings/c example/bindings/fortran example/bindings/python APPEND PROPERTY LABELS example)

weft_add_binding_test(bindings/fortran ${scratch}/build/arrays-fortran)
weft_add_binding_test(bindings/fortran/stops ${scratch}/build/arrays-fortran stop)
set_tests_properties(bindings/fortran/stops PROPERTIES PASS_REGULAR_EXPRESSION "ERROR STOP weft: this simulation has been freed")
weft_add_binding_test(bindings/python ${WEFT_PYTHON} ${python_tests}/on_the_host.py)
weft_add_binding_test(bindings/python/stand-in env ${WEFT_STAND_IN_ENVIRONMENT} ${WEFT_PYTHON} ${python_tests}/on_the_stand_in.py)
foreach(library torch-cpu torch-gpu cupy)
  weft_add_binding_test(bindings/python/${library} ${WEFT_PYTHON} ${python_tests}/other_libraries.py ${library})
endforeach()

add_executable(same-bits-cpp same_bits.cpp)
set_target_properties(same-bits-cpp PROPERTIES UNITY_BUILD OFF)
target_link_libraries(same-bits-cpp PRIVATE weft::weft)
weft_add_binding_test(bindings/same_bits ${WEFT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/same_bits.py
  ${scratch}/prefix/${CMAKE_INSTALL_BINDIR}/weft $<TARGET_FILE:same-bits-cpp> ${scratch}/build/same-bits-c
  ${scratch}/build/same-bits-fortran)

if(with_mpi)
  set(on_three_ranks env ${WEFT_MPI_ENVIRONMENT} ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3)
  weft_add_binding_test(bindings/fortran/ranks ${on_three_ranks} ${scratch}/build/ranks-fortran)
  weft_add_binding_test(bindings/python/ranks ${on_three_ranks} ${WEFT_PYTHON} ${python_tests}/on_ranks.py)
endif()
