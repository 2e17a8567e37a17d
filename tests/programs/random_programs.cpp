#include "tests/support/kernels.hpp"
#include "tests/support/random/compare.hpp"
#include "tests/support/random/random_program.hpp"

namespace weft::test {
namespace {

void check_random_programs(int usual_count, const AdjustOptions& adjust) {
  for (const std::uint64_t seed : random_seeds(usual_count)) {
    BOOST_TEST_CHECKPOINT("seed " << seed);
    const std::optional<std::string> report = find_program_disagreement(seed, adjust);
    BOOST_REQUIRE_MESSAGE(!report, report.value_or(""));
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(random_programs)

BOOST_AUTO_TEST_CASE(fusion_and_inlining_keep_the_bits) {
  check_random_programs(
      60, [](Chooser, const RandomProgram&, SimulationOptions& options) { options.jit = interpreter_jit(); });
}

BOOST_AUTO_TEST_CASE(tiles_keep_the_bits) { check_random_programs(16, tile_randomly); }

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
