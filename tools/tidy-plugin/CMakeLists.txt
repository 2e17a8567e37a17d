option(WEFT_BUILD_TIDY_PLUGIN "Build the plugin that tools/lint loads into clang-tidy" OFF)
if(NOT WEFT_BUILD_TIDY_PLUGIN)
  return()
endif()

# Its symbols come from the clang-tidy that loads it.
add_library(weft-tidy-plugin MODULE skip_system_headers.cpp)
target_include_directories(weft-tidy-plugin SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_options(weft-tidy-plugin PRIVATE -O0)
