#include <weft/io.hpp>

#include "tests/sim/io/scratch_folder.hpp"
#include "tests/support/random/compare.hpp"
#include "tests/support/random/random_program.hpp"

namespace weft::test {

BOOST_FIXTURE_TEST_SUITE(random_restarts, ScratchFolder)

BOOST_AUTO_TEST_CASE(a_restart_keeps_the_bits) {
  const Restart restart = [&](Simulation& from, Simulation& to) {
    io::save_checkpoint(path("state.h5"), from);
    io::load_checkpoint(path("state.h5"), to);
  };
  const auto adjust = [](Chooser choose, const RandomProgram& random, SimulationOptions& options) {
    choose.one_in(8) ? tile_randomly(choose.part(), random, options) : void(options.jit = interpreter_jit());
  };
  for (const std::uint64_t seed : random_seeds(24)) {
    const std::optional<std::string> report = find_program_disagreement(seed, adjust, random_program, restart);
    BOOST_REQUIRE_MESSAGE(!report, report.value_or(""));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
