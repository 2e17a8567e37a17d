# libweft.so: the core folders, with LLVM linked in and hidden.

set(WEFT_FOLDERS ir plan targets runtime jit sim dsl bindings)
# Optional components, which are libraries of their own.
set(WEFT_COMPONENT_FOLDERS runtime/mpi sim/io bindings/mpi)
# What users include: dsl/<name> appears as <weft/<name>>. These and all that they include are installed.
set(WEFT_ENTRY_HEADERS weft.hpp dlpack.hpp eigen.hpp matrix_free.hpp export.hpp text.hpp)

# LLVM's package accepts one version only, so a range is checked here. LLVM_DIR picks another than Debian's 19.
find_package(LLVM REQUIRED CONFIG HINTS /usr/lib/llvm-19)
if(LLVM_VERSION_MAJOR LESS 19)
  message(FATAL_ERROR "Weft needs LLVM 19 or later, but ${LLVM_DIR} holds ${LLVM_PACKAGE_VERSION}; set LLVM_DIR")
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(fmt REQUIRED)
find_library(WEFT_SLEEF_LIBRARY sleef REQUIRED)
# Debian's CMake package of libzip also demands its programs, so the library is sought directly.
find_path(WEFT_ZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(WEFT_ZIP_LIBRARY zip REQUIRED)
find_path(WEFT_HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
find_library(WEFT_HWLOC_LIBRARY hwloc REQUIRED)
llvm_map_components_to_libnames(WEFT_LLVM_LIBRARIES
  BinaryFormat MCA MCParser Object OrcJIT Passes TransformUtils X86AsmParser X86CodeGen X86Desc X86Info)

# Headers sit beside their sources. Links give them the "weft/<folder>/" spelling that they have once installed.
set(WEFT_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${WEFT_INCLUDE_DIR}/weft)
foreach(folder IN LISTS WEFT_FOLDERS)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${WEFT_INCLUDE_DIR}/weft/${folder} SYMBOLIC)
endforeach()
foreach(header IN LISTS WEFT_ENTRY_HEADERS)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/dsl/${header} ${WEFT_INCLUDE_DIR}/weft/${header} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/bindings/c/weft.h ${WEFT_INCLUDE_DIR}/weft/weft.h SYMBOLIC)
list(APPEND WEFT_ENTRY_HEADERS weft.h)

# Exported code holds the text of the searches that the library compiles.
set(searches ${PROJECT_SOURCE_DIR}/ir/call/searches.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${searches})
file(READ ${searches} searches)
string(REGEX REPLACE "//[^\n]*\n" "" searches "${searches}")
file(CONFIGURE OUTPUT ${WEFT_INCLUDE_DIR}/weft/searches_text.inc CONTENT [[R"(@searches@)"]] @ONLY)

file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(weft SHARED ${PROJECT_BINARY_DIR}/empty.cpp)
add_library(weft::weft ALIAS weft)

# One object library per folder, so that a folder builds alone: `ninja weft-ir`.
foreach(folder IN LISTS WEFT_FOLDERS)
  weft_glob_sources(sources ${folder} ${WEFT_COMPONENT_FOLDERS})
  if(NOT sources)
    continue()
  endif()
  add_library(weft-${folder} OBJECT ${sources})
  set_target_properties(weft-${folder} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(weft-${folder} PRIVATE ${WEFT_INCLUDE_DIR})
  target_include_directories(weft-${folder} SYSTEM PRIVATE
    ${LLVM_INCLUDE_DIRS} ${WEFT_ZIP_INCLUDE_DIR} ${WEFT_HWLOC_INCLUDE_DIR})
  target_compile_definitions(weft-${folder} PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
  target_compile_options(weft-${folder} PRIVATE -fno-semantic-interposition)
  target_link_libraries(weft-${folder} PRIVATE OpenMP::OpenMP_CXX fmt::fmt)
  target_sources(weft PRIVATE $<TARGET_OBJECTS:weft-${folder}>)
endforeach()

set(export_map ${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_target_properties(weft PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${export_map})
target_compile_features(weft PUBLIC cxx_std_20)
target_include_directories(weft PUBLIC $<BUILD_INTERFACE:${WEFT_INCLUDE_DIR}>)
target_link_options(weft PRIVATE LINKER:--version-script=${export_map} LINKER:--gc-sections LINKER:--as-needed)
target_link_libraries(weft PRIVATE
  ${WEFT_LLVM_LIBRARIES} ${WEFT_ZIP_LIBRARY} ${WEFT_HWLOC_LIBRARY} OpenMP::OpenMP_CXX fmt::fmt ${CMAKE_DL_LIBS}
  # Only generated code calls SLEEF, so the linker would drop it as unused.
  -Wl,--push-state,--no-as-needed ${WEFT_SLEEF_LIBRARY} -Wl,--pop-state)
