# Each numbered lesson is a program that checks its own result, and so is also a test.
file(GLOB lessons CONFIGURE_DEPENDS [0-9][0-9]_*.cpp)
find_package(Eigen3 3.4 QUIET NO_MODULE)

foreach(source IN LISTS lessons)
  cmake_path(GET source STEM lesson)
  add_executable(${lesson} ${source})
  set_target_properties(${lesson} PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(${lesson} PRIVATE weft::weft $<TARGET_NAME_IF_EXISTS:Eigen3::Eigen>)
  if(WEFT_BUILD_TESTS)
    add_test(NAME example/${lesson} COMMAND ${lesson})
    set_tests_properties(example/${lesson} PROPERTIES LABELS example)
  endif()
endforeach()
