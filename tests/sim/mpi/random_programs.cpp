#include <unistd.h>

#include <filesystem>
#include <numeric>
#include <weft/io.hpp>

#include "tests/sim/mpi/ranks.hpp"
#include "tests/support/forced_tiles.hpp"
#include "tests/support/random/compare.hpp"
#include "tests/support/random/random_program.hpp"

namespace weft::test {
namespace {

Simulation restarted(Simulation& from, Simulation to, MPI_Comm group) {
  int process = getpid();
  MPI_Bcast(&process, 1, MPI_INT, 0, group);
  const std::string path = std::filesystem::temp_directory_path() / ("weft-restart-" + std::to_string(process) + ".h5");
  io::save_checkpoint(path, from);
  io::load_checkpoint(path, to);
  if (rank_in(group) == 0) std::filesystem::remove(path);
  return to;
}

using WriteProgram = RandomProgram (*)(Chooser);

/// A GPU's pipeline cannot trade an array whose address is known, so this rank runs single kernels beside the others.
void expose_arrays(Simulation& sim) {
  for (const Field& field : sim.fields()) {
    const Array array = sim.array(field);
    if (array.dtype() != f64) continue;
    const auto guard = array.read_write<double>(sim.device());
    static_cast<void>(guard.data());
  }
}

/// Each group takes other seeds. Returns whether the ranks could split the Program's grid.
bool check_random_program(std::uint64_t seed, MPI_Comm group, const AdjustOptions& adjust, WriteProgram write) {
  int leader = rank_in();
  MPI_Bcast(&leader, 1, MPI_INT, 0, group);
  Choices choices{.seed = seed * 100 + 10 * size_of_group(group) + leader};
  Chooser choose(choices);
  const RandomProgram random = write(choose.part());
  SimulationOptions options;
  adjust(choose.part(), random, options);
  options.plan.cpu_optim.reset();
  BOOST_TEST_INFO_SCOPE("seed " << seed << " on " << size_of_group(group) << " ranks and " << random.shape << ":\n"
                                << random.text);
  Simulation alone(random.program, Grid(random.shape), {.plan = {.optimize = false}, .jit = interpreter_jit()});
  random.start(alone);
  alone.run(std::reduce(random.runs.begin(), random.runs.end()));
  try {
    const auto simulate = [&] {
      const Grid grid =
          simulate_with_forced_tiles(random.program, mpi::distribute(Grid(random.shape), group), options).grid();
      SimulationOptions own = options;
      give_arrays_randomly(choose.part(), random, grid, own);
      return simulate_with_forced_tiles(random.program, grid, own);
    };
    Simulation shared = simulate();
    random.start(shared);
    if (!options.device.is_host() && choose.below(4) == rank_in(group)) expose_arrays(shared);
    for (const std::int64_t steps : random.runs) {
      if (choose.one_in(3)) shared = restarted(shared, simulate(), group);
      shared.run(steps);
    }
    BOOST_TEST(has_same_bits(shared, alone));
    return true;
  } catch (const Error& error) {
    const std::string message = error.what();
    BOOST_TEST(message.find("needs a cell") != std::string::npos, message);
    return false;
  }
}

void check_random_programs(int usual_count, const AdjustOptions& adjust, WriteProgram write = random_program) {
  int tried = 0;
  int split = 0;
  for (const std::uint64_t seed : random_seeds(usual_count)) {
    for (MPI_Comm group : groups()) {
      ++tried;
      split += static_cast<int>(check_random_program(seed, group, adjust, write));
    }
  }
  BOOST_TEST(2 * split > tried);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(random_programs)

BOOST_AUTO_TEST_CASE(exchanges_keep_the_bits) {
  check_random_programs(
      6, [](Chooser, const RandomProgram&, SimulationOptions& options) { options.jit = interpreter_jit(); });
}

BOOST_AUTO_TEST_CASE(deep_halos_keep_the_bits) { check_random_programs(2, tile_randomly); }

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(deep_halos)

BOOST_AUTO_TEST_CASE(chains_keep_the_bits) { check_random_programs(2, tile_one_step_or_more, random_chain); }
BOOST_AUTO_TEST_CASE(stencils_keep_the_bits) { check_random_programs(2, tile_randomly, random_stencil); }

BOOST_AUTO_TEST_CASE(recurring_values_keep_the_bits) {
  check_random_programs(1, tile_one_step_or_more, random_recurring_program);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(device)

BOOST_AUTO_TEST_CASE(fused_steps_keep_the_bits) { check_random_programs(2, fuse_steps_randomly, random_stencil); }
BOOST_AUTO_TEST_CASE(pipelines_keep_the_bits) { check_random_programs(1, fuse_stages_randomly, random_chain); }

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
