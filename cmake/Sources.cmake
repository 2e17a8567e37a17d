# Sources are found by folder, so adding a file needs no change to the build.

# weft_glob_sources(<out> <folder> [<excluded folder>...]): every .cpp file below <folder>. Paths are relative to the
# current source directory.
function(weft_glob_sources out folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.cpp)
  foreach(excluded IN LISTS ARGN)
    list(FILTER sources EXCLUDE REGEX "^${excluded}/")
  endforeach()
  # A unity build compiles each folder as one unit. Batches of a fixed size would regroup whenever a file is added.
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH group)
    string(MAKE_C_IDENTIFIER "in/${group}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# weft_subprojects(<out> <folder>): the folders directly below <folder> that have their own CMakeLists.txt.
function(weft_subprojects out folder)
  file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*/CMakeLists.txt)
  list(TRANSFORM folders REPLACE "/CMakeLists.txt$" "")
  set(${out} ${folders} PARENT_SCOPE)
endfunction()

# weft_unite_folders(<target>): in a unity build, compiles the target's globbed sources folder by folder, unless a batch
# size of 0 asks for the whole target in one unit.
function(weft_unite_folders target)
  if(NOT CMAKE_UNITY_BUILD_BATCH_SIZE STREQUAL 0)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  endif()
endfunction()

function(weft_add_subdirectories folder)
  weft_subprojects(subprojects ${folder})
  foreach(subproject IN LISTS subprojects)
    add_subdirectory(${subproject})
  endforeach()
endfunction()
