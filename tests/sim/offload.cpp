#include "tests/support/stand_in.hpp"

namespace weft::test {
namespace {

bool has_moved(const Array& array, std::int64_t uploads, std::int64_t downloads) {
  return array.transfers().uploads == uploads && array.transfers().downloads == downloads;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(device_offload, *boost::unit_test::precondition(uses_gpu))

BOOST_AUTO_TEST_CASE(a_thousand_steps_cost_the_transfers_of_one) {
  const Field a("a", 1), b("b", 1), c("c", 1);
  const Array in = filled({8}), inout = filled({8}), out = filled({8});
  Simulation sim =
      simulate({stage({b() = b() + a(), c() = 2 * a()})}, {8}, {.arrays = {{a, in}, {b, inout}, {c, out}}});
  sim.run(600);
  sim.run(400);
  WEFT_CHECK(has_moved(in, 1, 0) && has_moved(inout, 1, 0) && has_moved(out, 0, 0));
  BOOST_CHECK(holds(inout, [](const Index& e) { return 1001 * scattered(e); }));
  BOOST_CHECK(holds(out, [](const Index& e) { return 2 * scattered(e); }));
  BOOST_CHECK(holds(in, scattered));
  WEFT_CHECK(has_moved(in, 1, 0) && has_moved(inout, 1, 1) && has_moved(out, 0, 1));
}

BOOST_AUTO_TEST_CASE(what_a_run_does_not_write_survives) {
  const Field ghosted("ghosted", 1), sliced("sliced", 1), late("late", 1);
  const Symbol done("done", boolean);
  const Array with_ghosts = filled({8}, {.ghost = 1}), half = filled({8}), unreached = filled({8});
  Simulation sim = simulate({ghosted() = -1, stage(sliced() = -1, {.iteration_slice = {{.stop = 4}}}),
                             repeat_until(done, 1, {set_scalar(done, time_step() < 0)}), late() = -1},
                            {8}, {.arrays = {{ghosted, with_ghosts}, {sliced, half}, {late, unreached}}});
  WEFT_CHECK_REFUSED("at its cap", sim.run());
  BOOST_CHECK(holds(with_ghosts, [&](const Index& e) { return in_interior(with_ghosts, e) ? -1 : scattered(e); }));
  BOOST_CHECK(holds(half, [](const Index& e) { return e[0] < 4 ? -1 : scattered(e); }));
  BOOST_CHECK(holds(unreached, scattered));
}

BOOST_AUTO_TEST_CASE(groups_that_are_not_kept_give_their_memory_up) {
  constexpr std::int64_t n = 4096;
  const Field a("a", 1), b("b", 1);
  const Array kept = filled({n}), sent_back = filled({n});
  const StandInCounts counts;
  Simulation sim = simulate({b() = b() + a()}, {n},
                            {.arrays = {{a, kept}, {b, sent_back}},
                             .groups = {{"model", {a}}, {"state", {b}}},
                             .keep_on_device = std::vector<std::string>{"model"}});
  auto bound = build({b() = b() + a()}).bind({{a, kept}, {b, sent_back}});
  sim.run(60);
  WEFT_CHECK(has_moved(kept, 1, 0) && has_moved(sent_back, 1, 1));
  if (is_on_stand_in()) BOOST_TEST(counts.allocated_bytes() < 2 * kept.bytes());

  // What takes the freed memory must not be written through an old address.
  const Array successor = filled({n});
  static_cast<void>(successor.read_write<double>(default_device()));
  bound();
  sim.run(60);
  sim.run(60);
  WEFT_CHECK(has_moved(kept, 1, 0) && has_moved(sent_back, 3, 3));
  BOOST_CHECK(holds(sent_back, [](const Index& e) { return 182 * scattered(e); }));
  BOOST_CHECK(holds(successor, scattered));
}

BOOST_AUTO_TEST_CASE(large_arrays_stream_along_any_axis_within_the_limit) {
  constexpr std::int64_t nx = 60, ny = 70, steps = 7, limit = 30'000;
  const Field u("u", 2), next("next", 2), traces("traces", 2, {.shape = {steps, 1}});
  const Symbol largest("largest");
  const Program step{fill_ghosts(u, Periodic{}),
                     next() = u(-1, 1),
                     swap_buffers(u, next),
                     point_source(u(), {{0, 0}}, 1000),
                     receivers(traces, {{2, ny - 2}}, u()),
                     set_max(largest, u())};
  const auto after = [](std::int64_t done, const Index& e) {
    const bool on_path = e[0] < done && e[1] == wrap(-e[0], ny);
    return scattered_at(wrap(e[0] - done, nx), wrap(e[1] + done, ny)) + (on_path ? 1000 : 0);
  };
  for (const int axis : {0, 1}) {
    const StandInCounts counts;
    Simulation sim = simulate(step, {nx, ny}, {.device_memory_limit = limit, .stream_axis = axis});
    BOOST_CHECK(plan_says(sim, "the step streams its arrays once in"));
    assign(sim, u);
    sim.run(steps);
    // Reductions take up to 32 KiB each besides.
    if (is_on_stand_in()) BOOST_TEST(counts.allocated_bytes() <= limit + (33 << 10));
    BOOST_CHECK(interior_holds(sim, u, [&](const Index& e) { return after(steps, e); }));
    BOOST_CHECK(interior_holds(sim, traces, [&](const Index& e) { return after(e[0] + 1, {2, ny - 2}); }));
    BOOST_TEST(sim.get<double>(largest) > 900);
    BOOST_TEST(sim.get<double>(largest) == sim.max(u()));
    WEFT_CHECK(has_moved(sim.array(u), 0, 0));
  }
}

BOOST_AUTO_TEST_CASE(long_vectors_stream_and_a_gather_that_needs_them_whole_runs_on_the_cpu) {
  constexpr std::int64_t n = 5000;
  const Field a("a", 1), b("b", 1), c("c", 1);
  Simulation sim = simulate({b() = 2 * a(), c() = b.at(n - 1 - coord(0))}, {n}, {.device_memory_limit = 20'000});
  BOOST_CHECK(plan_says(sim, "streamed from the host in blocks of"));
  BOOST_CHECK(plan_says(sim, "runs on the CPU: it needs whole arrays at once"));
  assign(sim, a);
  sim.run();
  BOOST_CHECK(interior_holds(sim, c, [](const Index& e) { return 2 * scattered_at(n - 1 - e[0]); }));
}

BOOST_AUTO_TEST_CASE(limits_that_cannot_work_are_refused) {
  const Field u("u", 2);
  const Program step{u() = u() + 1};
  WEFT_CHECK_REFUSED("positive number of bytes", simulate(step, {99, 99}, {.device_memory_limit = 0}));
  WEFT_CHECK_REFUSED("for blocks of one layer", simulate(step, {99, 99}, {.device_memory_limit = 1000}));
  WEFT_CHECK_REFUSED("needs a 'device_memory_limit'", simulate(step, {99, 99}, {.stream_axis = 0}));
  WEFT_CHECK_REFUSED("grid's 2 axes", simulate(step, {99, 99}, {.device_memory_limit = 9999, .stream_axis = 2}));
  BOOST_TEST(plan_text(simulate(step, {99, 99}, {.device_memory_limit = 1 << 20})).find("streamed") ==
             std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
