# weft-bench's JSON parses and holds what was asked for, and bad options are refused by name.

execute_process(COMMAND ${BENCH} jacobi7 wave25 hdiff --size 45x19x7 --rounds 5 --json
                        --cpu-optim default --cpu-optim threads=1,prefetch=0
  OUTPUT_VARIABLE json COMMAND_ERROR_IS_FATAL ANY)

function(expect_json expected)
  string(JSON actual GET "${json}" ${ARGN})
  if(NOT actual STREQUAL expected)
    message(SEND_ERROR "expected '${expected}' at '${ARGN}', got '${actual}'")
  endif()
endfunction()

expect_json(2 version)
expect_json(hdiff workloads 2 name)
expect_json(19 workloads 0 size 1)
expect_json(weft workloads 0 contenders 1 name)
expect_json(threads=1,prefetch=0 workloads 0 contenders 1 variant)
expect_json(copy workloads 0 contenders 2 name)
expect_json(plain workloads 0 contenders 3 name)

execute_process(COMMAND ${BENCH} cloverleaf --size 37x23 --steps 240 --contenders plain --rounds 5 --json
  OUTPUT_VARIABLE json COMMAND_ERROR_IS_FATAL ANY)
expect_json("kinetic energy" workloads 0 figures 0 name)
string(JSON energy GET "${json}" workloads 0 figures 0 value)
if(NOT energy MATCHES "^1\\.3317155791")
  message(SEND_ERROR "the original CloverLeaf ends with a kinetic energy of 1.33171557914565, but got ${energy}")
endif()

function(expect_refusal culprit)
  execute_process(COMMAND ${BENCH} ${ARGN} RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE message)
  if(NOT status MATCHES "^[1-9]" OR NOT message MATCHES "${culprit}")
    message(SEND_ERROR "expected '${ARGN}' to be refused for ${culprit}, got status '${status}' and: ${message}")
  endif()
endfunction()

expect_refusal(jacobi8 jacobi8)
expect_refusal("'4x4'" jacobi7 --size 4x4)
expect_refusal("'0'" jacobi7 --size 0)
expect_refusal("cells" jacobi7 --size 2000000000)
expect_refusal("'colums'" jacobi7 --cpu-optim colums=2)
expect_refusal("'two'" jacobi7 --cpu-optim rows=two)
expect_refusal("'--steps'" jacobi7 --size 8 --steps 2)
expect_refusal("at least 8" fdtd --size 16x7x16)
expect_refusal("multiple of 4" multigrid --size 18)
