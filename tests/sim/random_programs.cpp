#include "tests/runtime/helpers.hpp"
#include "tests/support/kernels.hpp"
#include "tests/support/random/compare.hpp"
#include "tests/support/random/random_program.hpp"

namespace weft::test {
namespace {

void check_random_programs(int usual_count, const AdjustOptions& adjust,
                           RandomProgram (*write)(Chooser) = random_program) {
  for (const std::uint64_t seed : random_seeds(usual_count)) {
    BOOST_TEST_CHECKPOINT("seed " << seed);
    const std::optional<std::string> report = find_program_disagreement(seed, adjust, write);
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

BOOST_AUTO_TEST_CASE(tiles_of_single_stencils_keep_the_bits) {
  check_random_programs(6, tile_randomly, random_stencil);
}

BOOST_AUTO_TEST_CASE(rolling_windows_keep_the_bits) { check_random_programs(12, tile_one_step_or_more, random_chain); }

BOOST_AUTO_TEST_CASE(overlapping_tiles_keep_the_bits) {
  const auto tile_one_step = [](Chooser choose, const RandomProgram& random, SimulationOptions& options) {
    tile_randomly(choose, random, options);
    options.plan.tile_steps = 1;
  };
  check_random_programs(12, tile_one_step, random_chain);
}

BOOST_AUTO_TEST_CASE(storing_recurring_values_keeps_the_bits) {
  check_random_programs(10, tile_one_step_or_more, random_recurring_program);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(device_random_programs, *boost::unit_test::precondition(uses_gpu))

BOOST_AUTO_TEST_CASE(graphs_keep_the_bits) {
  check_random_programs(
      3, [](Chooser, const RandomProgram&, SimulationOptions& options) { options.device = default_device(); });
}

BOOST_AUTO_TEST_CASE(fused_steps_keep_the_bits) { check_random_programs(4, fuse_steps_randomly, random_stencil); }

BOOST_AUTO_TEST_CASE(pipelines_keep_the_bits) {
  check_random_programs(3, fuse_stages_randomly, random_chain);
  check_random_programs(1, fuse_stages_randomly);
  check_random_programs(1, fuse_stages_randomly, random_recurring_program);
}

BOOST_AUTO_TEST_CASE(streaming_keeps_the_bits) {
  check_random_programs(2, [](Chooser choose, const RandomProgram& random, SimulationOptions& options) {
    options.device = default_device();
    options.stream_axis = choose.below(random.shape.size());
    options.plan.tile_steps = 1 + choose.below(5);
    for (int axis = 0; axis < random.shape.size(); ++axis) options.plan.tile_shape.push_back(1 + choose.below(4));
    // A limit that these few cells exceed would hold none of their blocks. A large array that nothing uses does it.
    options.device_memory_limit = 1 << 22;
    options.arrays = {{Field("ballast", 1, {.dtype = f64, .shape = {1 << 20}}), Array({1 << 20})}};
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
