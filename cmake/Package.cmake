# What `cmake --install` lays down, and how find_package(weft) finds it.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS weft EXPORT weft-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(CODE "
  include(\"${CMAKE_CURRENT_LIST_DIR}/InstallHeaders.cmake\")
  set(destination \"${CMAKE_INSTALL_INCLUDEDIR}\")
  cmake_path(ABSOLUTE_PATH destination BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\")
  weft_install_headers(\"${WEFT_INCLUDE_DIR}\" \"\${destination}\" ${WEFT_ENTRY_HEADERS})")

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
install(EXPORT weft-targets NAMESPACE weft:: DESTINATION ${package_dir})
foreach(component IN LISTS WEFT_COMPONENTS)
  install(TARGETS weft-${component} EXPORT weft-${component}-targets COMPONENT ${component})
  install(EXPORT weft-${component}-targets NAMESPACE weft:: DESTINATION ${package_dir} COMPONENT ${component})
endforeach()
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/weft-config.cmake.in package/weft-config.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
# Source that builds against one release builds against all later ones.
write_basic_package_version_file(package/weft-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})

# Installed tools find the library wherever the prefix is moved.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
list(APPEND CMAKE_INSTALL_RPATH $ORIGIN/${bin_to_lib})
