# weft::mpi and weft::io: libraries of their own, so that the core needs neither MPI nor HDF5.

set(WEFT_MPI AUTO CACHE STRING "Build weft::mpi: ON, OFF, or AUTO if MPI is found")
set(WEFT_IO AUTO CACHE STRING "Build weft::io: ON, OFF, or AUTO if HDF5 and libpng are found")

# weft_find_for(<option> <find_package arguments>...): a missing package is an error only if the option is ON.
macro(weft_find_for option)
  if(${option} STREQUAL AUTO)
    find_package(${ARGN} QUIET)
  elseif(${option})
    find_package(${ARGN} REQUIRED)
  endif()
endmacro()

# weft_add_component(<name> <folder>): libweft-<name>.so, with the entry header <weft/<name>.hpp>.
macro(weft_add_component name folder)
  weft_glob_sources(sources ${folder})
  add_library(weft-${name} SHARED ${sources})
  add_library(weft::${name} ALIAS weft-${name})
  set_target_properties(weft-${name} PROPERTIES
    EXPORT_NAME ${name}
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    INSTALL_RPATH $ORIGIN)
  target_link_libraries(weft-${name} PUBLIC weft::weft)
  target_link_options(weft-${name} PRIVATE LINKER:--as-needed)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/dsl/${name}.hpp ${WEFT_INCLUDE_DIR}/weft/${name}.hpp SYMBOLIC)
  list(APPEND WEFT_ENTRY_HEADERS ${name}.hpp)
  list(APPEND WEFT_COMPONENTS ${name})
endmacro()

set(WEFT_COMPONENTS)

set(MPI_CXX_SKIP_MPICXX ON)
weft_find_for(WEFT_MPI MPI 3.0 COMPONENTS CXX)
if(WEFT_MPI AND MPI_FOUND)
  weft_add_component(mpi runtime/mpi)
  target_sources(weft-mpi PRIVATE bindings/mpi/fortran_handle.cpp)
  target_link_libraries(weft-mpi PUBLIC MPI::MPI_CXX PRIVATE ${CMAKE_DL_LIBS})
endif()

# For tests. With these, any user may start more ranks of Open MPI than there are cores, and they talk through memory
# alone. It never frees some of what it allocates.
set(WEFT_MPI_ENVIRONMENT OMP_NUM_THREADS=1 ASAN_OPTIONS=allow_user_poisoning=0:detect_leaks=0
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none)

include(${CMAKE_CURRENT_LIST_DIR}/Hdf5.cmake)
weft_find_for(WEFT_IO PNG 1.6)
if(WEFT_IO AND HDF5_FOUND AND PNG_FOUND)
  weft_add_component(io sim/io)
  target_link_libraries(weft-io PRIVATE HDF5::HDF5 PNG::PNG ZLIB::ZLIB fmt::fmt)
endif()

message(STATUS "Weft's optional components: ${WEFT_COMPONENTS}")
