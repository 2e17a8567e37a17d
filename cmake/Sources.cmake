# Sources are found by folder, so adding a file needs no change to the build.

# weft_glob_sources(<out> <folder> [<excluded folder>...]): every .cpp file below <folder>. Paths are relative to the
# current source directory.
function(weft_glob_sources out folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.cpp)
  foreach(excluded IN LISTS ARGN)
    list(FILTER sources EXCLUDE REGEX "^${excluded}/")
  endforeach()
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# weft_subprojects(<out> <folder>): the folders one or two levels below <folder> that have their own CMakeLists.txt.
function(weft_subprojects out folder)
  set(top ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${top}/*/CMakeLists.txt ${top}/*/*/CMakeLists.txt)
  list(TRANSFORM folders REPLACE "/CMakeLists.txt$" "")
  set(${out} ${folders} PARENT_SCOPE)
endfunction()

function(weft_add_subdirectories folder)
  weft_subprojects(subprojects ${folder})
  foreach(subproject IN LISTS subprojects)
    add_subdirectory(${subproject})
  endforeach()
endfunction()
