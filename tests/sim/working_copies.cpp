#include <algorithm>
#include <utility>

#include "tests/support/simulations.hpp"

namespace weft::test {
namespace {

/// Each step moves `u` by one cell along both axes, and adds `gain` of the cell where it arrives.
struct OwnDrift {
  static constexpr std::int64_t side = 24;
  static constexpr std::int64_t row = side + 2;

  Field u{"u", 2}, next{"next", 2}, gain{"gain", 2};
  Program step{fill_ghosts(u, Periodic{}), next() = u(-1, -1) + gain(), swap_buffers(u, next)};
  std::vector<double> values = with_ghosts(start_at), gains = with_ghosts(gain_at);

  static double start_at(std::int64_t i, std::int64_t j) { return static_cast<double>(100 * i + j); }
  static double gain_at(std::int64_t i, std::int64_t j) { return static_cast<double>(i * j % 7); }

  static std::vector<double> with_ghosts(double (*value)(std::int64_t, std::int64_t)) {
    std::vector<double> memory(row * row, -1);
    for (std::int64_t k = 0; k < side * side; ++k)
      memory[k / side * row + row + k % side + 1] = value(k / side, k % side);
    return memory;
  }

  static Array borrowed(auto* memory) {
    return Array::borrow(View(memory, {side, side}, {.order = Order::C, .ghost = 1}));
  }

  Simulation in_tiles(const Program& program) {
    return {program,
            Grid({side, side}),
            {.arrays = {{u, borrowed(values.data())}, {gain, borrowed(std::as_const(gains).data())}},
             .plan = {.tile_steps = 4, .tile_shape = {5, 7}}}};
  }

  /// Looks into the user's memory itself.
  [[nodiscard]] bool stands_after(std::int64_t steps) const {
    for (std::int64_t k = 0; k < side * side; ++k) {
      const std::int64_t i = k / side, j = k % side;
      double expected = start_at(wrap(i - steps, side), wrap(j - steps, side));
      for (std::int64_t back = 0; back < steps; ++back) expected += gain_at(wrap(i - back, side), wrap(j - back, side));
      if (values[(i + 1) * row + j + 1] != expected) return false;
    }
    return gains == with_ghosts(gain_at);
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(working_copies)

BOOST_FIXTURE_TEST_CASE(own_arrays_are_current_after_runs_and_at_callbacks, OwnDrift) {
  Simulation sim = in_tiles(step);
  BOOST_TEST(plan_says(sim, "in working copies of the given arrays among 'u', 'gain', 'next'"));
  BOOST_TEST(plan_says(sim, "time-blocked with up to 4 steps"));
  for (const int steps : {1, 7, 2, 1, 8}) {
    sim.run(steps);
    BOOST_TEST(stands_after(sim.step()));
  }
  sim.run(11, {.every = 5, .callback = [&](Simulation& now) { BOOST_TEST(stands_after(now.step())); }});
  BOOST_TEST(stands_after(30));
}

BOOST_FIXTURE_TEST_CASE(a_call_reads_and_writes_the_own_array, OwnDrift) {
  int calls = 0;
  const auto start_over = [&](Simulation& /*sim*/) {
    calls += stands_after(5) ? 1 : 0;
    std::ranges::copy(with_ghosts(start_at), values.begin());
  };
  Simulation sim = in_tiles({repeat(5, step), call("start over", start_over, {.writes = {u}})});
  BOOST_TEST(plan_says(sim, "in working copies"));
  sim.run(3);
  BOOST_TEST(calls == 3);
}

BOOST_FIXTURE_TEST_CASE(an_exception_leaves_the_steps_before_it_in_the_own_array, OwnDrift) {
  const Field traces("traces", 2, {.shape = {7, 1}});
  Simulation sim = in_tiles({step, receivers(traces, {{3, 4}}, u())});
  BOOST_TEST(plan_says(sim, "in working copies"));
  BOOST_CHECK_THROW(sim.run(12), Error);
  BOOST_TEST(sim.step() == 7);
  BOOST_TEST(stands_after(7));
}

BOOST_FIXTURE_TEST_CASE(layers_that_the_program_does_not_mean_stay_as_they_were, OwnDrift) {
  Simulation sim = in_tiles(step);
  const Array wide = filled({side, side}, {.ghost = 9}, constant(-2));
  sim.bind(next, wide);
  sim.run(9);
  BOOST_TEST(stands_after(9));
  BOOST_TEST(wide.read<double>()(-2, 3) == -2);
  sim.release(next);
  sim.run(3);
  BOOST_TEST(stands_after(12));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
