# The Fortran module and the Python package. Both are installed as source, so building Weft needs neither language.

include(${CMAKE_CURRENT_LIST_DIR}/FortranModule.cmake)
if(CMAKE_Fortran_COMPILER_LOADED AND NOT PROJECT_IS_TOP_LEVEL)
  weft_add_fortran_module(${PROJECT_SOURCE_DIR}/bindings/fortran/weft.f90)
endif()
install(DIRECTORY bindings/fortran/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/weft)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/FortranModule.cmake DESTINATION ${package_dir})

# The package finds the library through a link, which is relative, so that the prefix may move.
set(WEFT_PYTHON_DIR lib/python3/dist-packages CACHE STRING "Where the Python package is installed, below the prefix")
file(GLOB python_files CONFIGURE_DEPENDS bindings/python/weft/*.py bindings/python/weft/py.typed)
set(library_name libweft.so.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
cmake_path(ABSOLUTE_PATH WEFT_PYTHON_DIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE python_dir)
file(RELATIVE_PATH python_to_lib ${python_dir}/weft ${CMAKE_INSTALL_FULL_LIBDIR})
file(CREATE_LINK ${python_to_lib}/${library_name} ${PROJECT_BINARY_DIR}/CMakeFiles/libweft.so SYMBOLIC)
install(FILES ${python_files} ${PROJECT_BINARY_DIR}/CMakeFiles/libweft.so DESTINATION ${WEFT_PYTHON_DIR}/weft)

# With PYTHONPATH=build/python it works where it was built.
if(PROJECT_IS_TOP_LEVEL)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/weft)
  foreach(source IN LISTS python_files)
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK ${source} ${PROJECT_BINARY_DIR}/python/weft/${name} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ../../lib/${library_name} ${PROJECT_BINARY_DIR}/python/weft/libweft.so SYMBOLIC)
endif()
