# How Weft's own code is compiled and linked. Nothing here reaches a project that uses Weft.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${WEFT_WARNINGS_AS_ERRORS})

# Designated initializers that leave members at their defaults are how options are passed.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# The interpreter and the constant folder must round exactly as generated code does.
add_compile_options(-ffp-contract=off)

if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # g++ takes the files of a unity build for headers, where a member from an anonymous namespace would be a mistake.
  add_compile_options(-Wno-subobject-linkage)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # At -O3, g++ 12 sees overlapping copies within libstdc++'s "text" + std::string, where there are none.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # libstdc++ 12's std::stable_sort calls a function that it has deprecated itself, and clang 19 reports that.
  add_compile_options(-Wno-deprecated-declarations)
endif()

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  # An unoptimized compiler would make every kernel slow to build.
  add_compile_options(-O2)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

  find_program(WEFT_CCACHE ccache)
  if(WEFT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # Paths are hashed relative to the checkout, so that several checkouts share one cache.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${WEFT_CCACHE})
  endif()

  include(CheckLinkerFlag)
  find_program(WEFT_MOLD mold)
  if(WEFT_MOLD)
    check_linker_flag(CXX -fuse-ld=mold WEFT_MOLD_WORKS)
    if(WEFT_MOLD_WORKS)
      add_link_options(-fuse-ld=mold)
    endif()
  endif()
endif()
