if(NOT WEFT_BUILD_BENCH OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
include(CheckLanguage)
check_language(Fortran)
if(NOT CMAKE_Fortran_COMPILER)
  return()
endif()
enable_language(Fortran)

# The project's flags are for C++, and clang-tidy cannot read Fortran.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
weft_add_fortran_module(${PROJECT_SOURCE_DIR}/bindings/fortran/weft.f90)
add_library(weft-bench-fortran-loop STATIC loop.f90)
target_link_libraries(weft-bench-fortran-loop PRIVATE weft::fortran)
set_target_properties(weft-fortran weft-bench-fortran-loop PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_executable(weft-bench-fortran main.cpp)
target_link_libraries(weft-bench-fortran PRIVATE weft::weft weft-bench-fortran-loop fmt::fmt)
