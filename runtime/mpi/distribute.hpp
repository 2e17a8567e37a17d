#pragma once

#include <mpi.h>

#include <optional>

#include "weft/ir/program/grid.hpp"

namespace weft::mpi {

struct Options {
  /// How many ranks share each axis; Weft chooses where an entry is 0. Empty: as in the communicator's Cartesian
  /// topology if it has one, and otherwise all are chosen.
  Index ranks{};

  /// In place of `ranks`, the cells of the calling rank. The parts of all ranks must line up in rows and columns.
  std::optional<Box> part{};

  /// Whether the ranks on one machine take its GPUs in turn, starting with the Simulation's `.device`.
  bool spread_over_gpus = true;

  /// Whether MPI is handed pointers into GPU memory. Unset: if it says that it takes them.
  std::optional<bool> device_pointers{};
};

/// The grid, shared by the communicator's ranks, which all call this together. They then make the same calls in the
/// same order on a Simulation of it. Where Weft chose the split, a Simulation may choose again to suit its Program, so
/// ask `simulation.grid().part()` for the rank's cells.
Grid distribute(const Grid& grid, MPI_Comm communicator, const Options& options = {});

}  // namespace weft::mpi
