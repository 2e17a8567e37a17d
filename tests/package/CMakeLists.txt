add_test(NAME package/find_package
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/use_installed ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER})
add_test(NAME package/exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_exports $<TARGET_FILE:weft>)
set_tests_properties(package/find_package package/exports PROPERTIES LABELS package)
