if(NOT TARGET weft-bench)
  return()
endif()

# Between them, these check the workloads' results at odd sizes. The times are not looked at.
add_test(NAME bench/results COMMAND weft-bench --size 37 --rounds 5 --contenders weft,plain
  lbm19 jacobi7-compile call dot red-black bounce-back d3q27-compile jacobi7x32-periodic wave25x32-source tridiagonal cg
  wave25x32-energy jacobi7-tensors jacobi7x32-tensors hdiff-tensors dg-tensors)
add_test(NAME bench/weno-tensors COMMAND weft-bench --size 17 --steps 2 --rounds 5 --contenders weft weno-rk3-tensors)
add_test(NAME bench/gradient COMMAND weft-bench --size 24 --rounds 5 --contenders weft wave25-gradient)
add_test(NAME bench/json
  COMMAND ${CMAKE_COMMAND} -DBENCH=$<TARGET_FILE:weft-bench> -P ${CMAKE_CURRENT_SOURCE_DIR}/check_json.cmake)
set_tests_properties(bench/results bench/weno-tensors bench/gradient bench/json PROPERTIES LABELS bench)

# Results are checked on a small grid. The code that a large one gets is recorded, and goes to the real hipRTC.
function(weft_check_applications name small large)
  set(check weft-bench --steps 3 --rounds 5 --size ${small} ${ARGN})
  add_test(NAME ${name} COMMAND ${check})
  set_tests_properties(${name} PROPERTIES LABELS bench)

  # The second device finds most of its code compiled.
  add_test(NAME ${name}/stand-in/hip:0 COMMAND ${check} --device hip:0 --contenders weft,plain)
  add_test(NAME ${name}/stand-in/hip:1 COMMAND ${check} --device hip:1 --contenders weft)
  set_tests_properties(${name}/stand-in/hip:0 ${name}/stand-in/hip:1 PROPERTIES
    LABELS "bench;stand-in" ENVIRONMENT "${WEFT_STAND_IN_ENVIRONMENT}" RESOURCE_LOCK ${name})

  string(MAKE_C_IDENTIFIER ${name} record)
  set(record ${CMAKE_CURRENT_BINARY_DIR}/${record}.hip)
  add_test(NAME ${name}/record
    COMMAND weft-bench --first-run --steps 4 --device hip:0 --size ${large} ${ARGN})
  set_tests_properties(${name}/record PROPERTIES LABELS "bench;vendor-compiler" FIXTURES_SETUP ${name}
    ENVIRONMENT "${WEFT_STAND_IN_ENVIRONMENT};STAND_IN_IDLE=1;STAND_IN_RECORD=${record}")
  add_test(NAME ${name}/hiprtc COMMAND weft-tests --run_test=recorded_steps --log_level=message)
  set_tests_properties(${name}/hiprtc PROPERTIES LABELS "bench;vendor-compiler" FIXTURES_REQUIRED ${name}
    SKIP_RETURN_CODE 77 ENVIRONMENT WEFT_RECORDED_KERNELS=${record})
endfunction()

weft_check_applications(bench/applications-3d 16x12x8 128 elastic4 elastic8 fdtd lbm-sphere weno-rk3 multigrid)
weft_check_applications(bench/applications-2d 37x23 2048x1024 swe swe-tensors cloverleaf)
