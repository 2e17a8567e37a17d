// The core links no MPI. It loads libweft-mpi.so when a caller first passes a communicator.
#pragma once

#include <optional>

#include "weft/ir/program/grid.hpp"

namespace weft::detail::c_api {

struct Distribution {
  int communicator = 0;  ///< Fortran's handle, which is an integer in every MPI
  std::optional<Box> part{};
  bool spread_over_gpus = true;
};

Grid distribute_grid(const Grid& grid, const Distribution& how);

/// What libweft-mpi.so defines for that. It throws as any C++ function does.
extern "C" void weft_detail_distribute(Grid& grid, const Distribution& how);

}  // namespace weft::detail::c_api
