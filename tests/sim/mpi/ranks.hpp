// Every rank runs every test case, and checks its own cells against a run of the whole grid that it makes alone.
#pragma once

#include <functional>
#include <weft/mpi.hpp>

#include "tests/runtime/helpers.hpp"

namespace weft::test {

int rank_in(MPI_Comm communicator = MPI_COMM_WORLD);
int size_of_group(MPI_Comm communicator = MPI_COMM_WORLD);

/// The calling rank's groups. Eight ranks also form groups of 1, 3 and 4, and pairs.
const std::vector<MPI_Comm>& groups();

/// Whether the rank's cells and all symbols have the bits of the run of the whole grid.
boost::test_tools::predicate_result has_same_bits(Simulation& shared, Simulation& alone);

/// Fills a field, ghosts included, with numbers from `least` to `least + spread` that depend only on the element.
/// It compiles nothing, since eight ranks on two cores spend most of their time on that.
void fill_randomly(Simulation& sim, const Field& field, double least = 0, double spread = 1);

struct Trial {
  Program program;
  Index shape;
  std::function<void(Simulation&)> run;
  SimulationOptions options{};
  mpi::Options split{};
};

/// Runs it on the device that WEFT_DEVICE names, in each group. Returns the plan of the last.
std::string check_on_ranks(const Trial& trial, const std::vector<MPI_Comm>& communicators = {MPI_COMM_WORLD});

}  // namespace weft::test
