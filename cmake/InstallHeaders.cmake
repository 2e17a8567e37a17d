# Read by `cmake --install`: the public headers are the entry headers and all that they include, and no others.

cmake_policy(VERSION 3.25)

# weft_install_headers(<include dir> <destination> <entry header>...), with headers named as they are below "weft/".
function(weft_install_headers include_dir destination)
  set(pending ${ARGN})
  set(installed)
  while(pending)
    list(POP_FRONT pending header)
    if(header IN_LIST installed)
      continue()
    endif()
    list(APPEND installed ${header})

    file(REAL_PATH ${include_dir}/weft/${header} source)
    cmake_path(GET header PARENT_PATH folder)
    file(INSTALL ${source} DESTINATION ${destination}/weft/${folder})

    set(directive "^ *# *include *[\"<]weft/([^\">]+)[\">].*")
    file(STRINGS ${source} includes REGEX "${directive}")
    foreach(line IN LISTS includes)
      string(REGEX REPLACE "${directive}" "\\1" included "${line}")
      list(APPEND pending ${included})
    endforeach()
  endwhile()
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()
