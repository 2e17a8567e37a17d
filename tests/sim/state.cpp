#include <stdexcept>
#include <utility>

#include "tests/support/simulations.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(device_state)

BOOST_AUTO_TEST_CASE(an_array_goes_on_holding_its_field) {
  const Field a("a", 1), b("b", 1), c("c", 1);
  std::optional<Array> from_call;
  const auto keep = [&](Simulation& sim) { from_call = from_call.value_or(sim.array(b)); };
  Simulation sim = simulate({c() = b() + 1, rotate_buffers({a, b, c}), call("keep", keep, {.reads = {b}})}, {2});
  const Array kept = sim.array(a);
  for (const int steps : {1, 1, 2, 3}) {
    sim.run(steps);
    BOOST_TEST(holds(kept, constant(static_cast<double>(sim.step() - 1))));
    BOOST_TEST(holds(*from_call, constant(static_cast<double>(sim.step()))));
  }
  sim.bind(c, Array({2}, {.ghost = 2}));
  sim.run();
  BOOST_TEST(holds(kept, constant(7)));
}

BOOST_AUTO_TEST_CASE(a_step_that_cannot_fit_does_not_start) {
  const Field u("u", 1), traces("traces", 2, {.shape = {3, 1}}), log("log", 1, {.shape = {2}});
  const Symbol row("row", i32);
  const std::vector<std::pair<Program, int>> endings{
      {{receivers(traces, {{0}}, u())}, 3},
      {{u() += 0 * log.at(time_step())}, 2},
      {{if_then(time_step() % 3 == 0, {log.at(time_step() / 3) = u.at(0)})}, 6},
      {{set_scalar(row, row + 1), log.at(row) = u.at(0)}, 1},
      {{u() += u.at(70)}, 0}};
  for (const auto& [ending, steps] : endings) {
    Simulation sim = simulate({u() += 1, ending}, {2}, {.ghost = 1});
    sim.set(row, 0);
    for (int attempt = 0; attempt < 2; ++attempt) {
      WEFT_CHECK_REFUSED("in step " + std::to_string(steps), sim.run(100));
      BOOST_TEST(sim.step() == steps);
      BOOST_TEST(sim.max(u()) == steps);
    }
  }
}

BOOST_AUTO_TEST_CASE(half_a_step_is_not_run_on) {
  const Field u("u", 1), v("v", 1);
  const Symbol t("t");
  bool fails = true;
  const auto write = [&](Simulation& sim) {
    if (sim.step() == 2 && fails) throw std::runtime_error("the disk is full");
  };
  Simulation sim = simulate({u() += 1, set_scalar(t, t + 1), call("write", write, {}), v() += 1}, {2});
  sim.set(t, 0);
  BOOST_CHECK_THROW(sim.run(5), std::runtime_error);
  fails = false;
  WEFT_CHECK_REFUSED("ended step 2 halfway, and left 't', 'u', 'v'", sim.run());
  sim.fill(u, 2);
  sim.set(t, 2);
  WEFT_CHECK_REFUSED("left 'v' between", sim.run());
  sim.set_step(2);
  sim.run(3);
  BOOST_TEST(sim.sum(u() + v()) == 20);
}

BOOST_AUTO_TEST_CASE(symbols_count_as_state_however_they_are_set) {
  const Field u("u", 1);
  const Symbol t("t");
  const Statement stumble = call("write", [](Simulation&) { throw Error("the disk is full"); }, {.reads = {u}});
  const Statement tick = call("tick", [&](Simulation& sim) { sim.set(t, sim.get<double>(t) + 1); }, {.reads = {u}});
  for (const Program& clock :
       {Program{tick}, Program{if_then(time_step() == 0, {set_scalar(t, 0)}), set_scalar(t, t + 1)}}) {
    Simulation sim = simulate({clock, stumble, u() = t}, {2});
    sim.set(t, 0);
    WEFT_CHECK_REFUSED("the disk is full", sim.run());
    WEFT_CHECK_REFUSED("left 't'", sim.run());
  }
}

BOOST_AUTO_TEST_CASE(a_call_that_throws_before_anything_has_changed_leaves_whole_steps) {
  const Field u("u", 1);
  bool stops = true;
  const auto look = [&](Simulation& sim) {
    if (sim.step() == 2 && std::exchange(stops, false)) throw Error("stop");
  };
  const Field next("next", 1);
  Simulation sim = simulate(
      {call("look", look, {.reads = {u}}), next() = u(1) + 1, swap_buffers(u, next), fill_ghosts(u, Periodic{})}, {2});
  sim.fill(u, 0, Region::All);
  WEFT_CHECK_REFUSED("stop", sim.run(5));
  sim.run();
  BOOST_TEST(sim.max(u()) == 3);
}

BOOST_AUTO_TEST_CASE(a_callback_that_throws_leaves_whole_steps) {
  const Field u("u", 1);
  Simulation sim = simulate({u() += 1}, {2});
  BOOST_CHECK_THROW(sim.run(5, {.every = 2, .callback = [](Simulation&) { throw std::runtime_error("stop"); }}),
                    std::runtime_error);
  sim.run();
  BOOST_TEST(sim.max(u()) == 3);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
