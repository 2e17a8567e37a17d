# Finds the one HDF5 of weft::io: beside weft::mpi, the parallel one that was built for the same MPI.

if(TARGET weft-mpi)
  set(HDF5_PREFER_PARALLEL ON)
  # Debian has one for each MPI, and tells them apart by the names of their compilers.
  string(REGEX MATCH "openmpi|mpich" mpi_name "${MPI_CXX_LIBRARIES}")
  if(NOT HDF5_ROOT AND NOT DEFINED ENV{HDF5_ROOT})
    find_program(HDF5_C_COMPILER_EXECUTABLE NAMES h5pcc.${mpi_name} h5pcc NAMES_PER_DIR)
  endif()
endif()
# FindHDF5 caches this even if it finds nothing, and would keep it for an HDF5 that is installed later.
unset(HDF5_IS_PARALLEL CACHE)
weft_find_for(WEFT_IO HDF5 1.10.2 COMPONENTS C)
if(NOT WEFT_IO OR NOT HDF5_FOUND)
  return()
endif()

if(NOT HDF5_IS_PARALLEL)
  if(TARGET weft-mpi)
    message(WARNING "This HDF5 is serial, so ranks will write a checkpoint one after another. Install the parallel one "
      "(`tools/setup mpi`), and configure again with -U 'HDF5_*'.")
  endif()
  return()
endif()

# Its header includes MPI's.
find_package(MPI 3.0 REQUIRED QUIET COMPONENTS CXX)
target_link_libraries(HDF5::HDF5 INTERFACE MPI::MPI_CXX)

# Two MPIs in one process would link, and then crash.
function(weft_check_hdf5_shares_mpi)
  set(library ${HDF5_C_LIBRARIES})
  list(FILTER library INCLUDE REGEX "/libhdf5[^/]*\\.so")
  if(NOT library)
    return()
  endif()
  list(GET library 0 library)
  file(STRINGS ${library} needed REGEX "^libmpi(ch)?\\.so\\.[0-9]+$" LIMIT_COUNT 1)
  set(ours)
  foreach(link IN LISTS MPI_CXX_LIBRARIES)
    file(REAL_PATH ${link} file)
    list(APPEND ours ${file})
  endforeach()
  if(needed AND ours AND NOT ours MATCHES "/${needed}")
    message(FATAL_ERROR "${library} was built for ${needed}, but Weft's MPI is ${ours}. Install the HDF5 for that "
      "MPI or name it in HDF5_ROOT, and configure again with -U 'HDF5_*'.")
  endif()
endfunction()
weft_check_hdf5_shares_mpi()
