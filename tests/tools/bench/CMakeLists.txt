if(NOT TARGET weft-bench)
  return()
endif()

# Between them, these check the workloads' results at odd sizes. The times are not looked at.
add_test(NAME bench/results COMMAND weft-bench --size 37 --rounds 5 --contenders weft,plain
  lbm19 jacobi7-compile call dot red-black bounce-back d3q27-compile jacobi7x32-periodic wave25x32-source tridiagonal cg
  jacobi7-tensors hdiff-tensors dg-tensors)
add_test(NAME bench/json
  COMMAND ${CMAKE_COMMAND} -DBENCH=$<TARGET_FILE:weft-bench> -P ${CMAKE_CURRENT_SOURCE_DIR}/check_json.cmake)
set_tests_properties(bench/results bench/json PROPERTIES LABELS bench)

function(weft_check_applications name)
  add_test(NAME ${name} COMMAND weft-bench --steps 3 --rounds 5 ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS bench)
  # The stand-in compiles slowly, so it runs only the kernels that no other test does.
  add_test(NAME ${name}/stand-in COMMAND weft-bench --steps 3 --rounds 5 --device hip --contenders plain ${ARGN})
  set_tests_properties(${name}/stand-in PROPERTIES LABELS "bench;stand-in" ENVIRONMENT "${WEFT_STAND_IN_ENVIRONMENT}")
endfunction()

weft_check_applications(bench/applications-3d --size 16x12x8 elastic4 elastic8 fdtd lbm-sphere weno-rk3 multigrid)
weft_check_applications(bench/applications-2d --size 37x23 swe swe-tensors cloverleaf)
