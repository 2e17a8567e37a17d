# A program of its own, since it replaces operator new.
add_executable(weft-scaling-tests scaling.cpp)
target_link_libraries(weft-scaling-tests PRIVATE weft-test-main)
weft_discover_suites(weft-scaling-tests)
