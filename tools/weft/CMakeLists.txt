find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(WEFT_EDIT_LIBRARY edit REQUIRED)

weft_glob_sources(sources . modules/io modules/mpi)
add_executable(weft-tool ${sources})
set_target_properties(weft-tool PROPERTIES OUTPUT_NAME weft)
target_include_directories(weft-tool PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(weft-tool PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
# The tool spends its time in the library and in generated code, so optimizing it would only slow the build.
target_compile_options(weft-tool PRIVATE -O0)
target_link_libraries(weft-tool PRIVATE
  weft::weft OpenMP::OpenMP_CXX fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json ${WEFT_EDIT_LIBRARY}
  ${CMAKE_DL_LIBS})
install(TARGETS weft-tool)

# See modules/modules.hpp.
foreach(component IN LISTS WEFT_COMPONENTS)
  if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/modules/${component})
    continue()
  endif()
  add_library(weft-tool-${component} MODULE modules/${component}/module.cpp)
  set_target_properties(weft-tool-${component} PROPERTIES INSTALL_RPATH $ORIGIN LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:weft>)
  target_include_directories(weft-tool-${component} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(weft-tool-${component} PRIVATE -O0)
  target_link_libraries(weft-tool-${component} PRIVATE weft::${component})
  add_dependencies(weft-tool weft-tool-${component})
  install(TARGETS weft-tool-${component} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT ${component})
endforeach()
