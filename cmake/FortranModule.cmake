# weft_add_fortran_module(<weft.f90>): the target weft::fortran. A compiled module suits only the compiler that made it,
# so each project compiles the source.
function(weft_add_fortran_module source)
  if(TARGET weft::fortran)
    return()
  endif()
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/weft-modules)
  add_library(weft-fortran STATIC EXCLUDE_FROM_ALL "${source}")
  add_library(weft::fortran ALIAS weft-fortran)
  set_target_properties(weft-fortran PROPERTIES Fortran_MODULE_DIRECTORY ${modules} POSITION_INDEPENDENT_CODE ON)
  target_include_directories(weft-fortran INTERFACE ${modules})
  target_link_libraries(weft-fortran PUBLIC weft::weft)
endfunction()
