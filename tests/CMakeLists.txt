find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS unit_test_framework)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_path(WEFT_RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

# Tests spend their time in the library and in generated code, so optimizing them would only slow the build.
add_compile_options(-O0)

# What a Boost.Test program links: main(), the library and the packages that tests compare with.
add_library(weft-test-main STATIC main.cpp paths.cpp)
set_source_files_properties(paths.cpp PROPERTIES COMPILE_DEFINITIONS WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_include_directories(weft-test-main PUBLIC ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(weft-test-main SYSTEM PUBLIC ${WEFT_RANDOM123_INCLUDE_DIR})
target_link_libraries(weft-test-main PUBLIC
  weft::weft Boost::unit_test_framework Eigen3::Eigen OpenMP::OpenMP_CXX fmt::fmt ${CMAKE_DL_LIBS})

# With these, HIP kernels run on the host. The stand-in has its own cache, and its code stays out of the user's.
set(WEFT_STAND_IN_ENVIRONMENT
  WEFT_HIP_LIBRARY=$<TARGET_FILE:weft-hip-stand-in>
  WEFT_HIPRTC_LIBRARY=$<TARGET_FILE:weft-hip-stand-in>
  WEFT_CACHE_MB=0)

# weft_discover_suites(<target>): one CTest entry for each top-level suite of a Boost.Test program. `kernels`,
# `random_kernels` and the suites whose names start with `device_` follow WEFT_DEVICE, and also run on the stand-in.
function(weft_discover_suites target)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}-suites.cmake)
  file(GENERATE OUTPUT ${script} CONTENT "include(\"${PROJECT_SOURCE_DIR}/cmake/DiscoverSuites.cmake\")
weft_add_suites(\"$<TARGET_FILE:${target}>\" \"${WEFT_STAND_IN_ENVIRONMENT}\")\n")
  add_dependencies(${target} weft-hip-stand-in)
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script})
endfunction()

weft_glob_sources(sources support)
add_library(weft-test-support OBJECT ${sources})
target_link_libraries(weft-test-support PUBLIC weft-test-main)

weft_subprojects(subprojects .)
weft_glob_sources(sources . api support ${subprojects})
list(REMOVE_ITEM sources main.cpp paths.cpp)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_executable(weft-tests ${sources} ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(weft-tests PRIVATE weft-test-main weft-test-support)
weft_discover_suites(weft-tests)

if(TARGET weft-tool-mpi AND TARGET weft-tool-io)
  add_test(NAME tool_ranks COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tools/weft/on_ranks
    $<TARGET_FILE:weft-tool> ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3)
  set_tests_properties(tool_ranks PROPERTIES ENVIRONMENT "${WEFT_MPI_ENVIRONMENT}" PROCESSORS 2)
else()
  add_test(NAME tool_ranks COMMAND ${CMAKE_COMMAND} -E echo "skipped: this test needs the tool, weft::mpi and weft::io")
  set_tests_properties(tool_ranks PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endif()

# The programs in api/ fix the spelling of the public API.
weft_glob_sources(programs api)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM program)
  add_executable(api-${program} ${source})
  set_target_properties(api-${program} PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(api-${program} PRIVATE weft::weft)
  add_test(NAME api/${program} COMMAND api-${program})
  set_tests_properties(api/${program} PROPERTIES LABELS api)
endforeach()
foreach(program adjoint lazy model)
  add_test(NAME api/${program}/stand-in COMMAND api-${program})
  set_tests_properties(api/${program}/stand-in PROPERTIES LABELS "api;stand-in"
    ENVIRONMENT "WEFT_DEVICE=hip:0;${WEFT_STAND_IN_ENVIRONMENT}")
endforeach()

# The tests of the package build package/consumer themselves.
list(REMOVE_ITEM subprojects package/consumer)
foreach(subproject IN LISTS subprojects)
  add_subdirectory(${subproject})
endforeach()
