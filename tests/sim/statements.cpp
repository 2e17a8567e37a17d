#include "tests/support/simulations.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(device_programs)

BOOST_AUTO_TEST_CASE(loops_branches_and_scalars_run_in_order) {
  const Field u("u", 1);
  const Symbol total("total"), corner("corner"), passes("passes", i32);
  Simulation sim =
      simulate({repeat(3, {u() = u() + 1}), if_then(time_step() % 2 == 0, {u() = 2 * u()}, {u() = u() - 1}),
                set_scalar(passes, 0),
                repeat_until(total > 40, 50, {u() = u() + 1, set_sum(total, u()), set_scalar(passes, passes + 1)}),
                set_scalar(corner, u.at(3) + total)},
               {4});
  sim.run();
  BOOST_TEST(sim.get<int>(passes) == 5);
  sim.run();
  BOOST_TEST(sim.get<int>(passes) == 1);
  BOOST_TEST(sim.get<double>(corner) == 14 + 56);
  BOOST_TEST(sim.step() == 2);
  WEFT_CHECK_REFUSED("cap of 4", simulate({repeat_until(total < 0, 4, {set_sum(total, u())})}, {4}).run());
}

BOOST_AUTO_TEST_CASE(users_arrays_hold_their_fields_after_rotations) {
  const Field a("a", 1), b("b", 1), c("c", 1);
  const Array first = listed(f64, {1, 1}), third = listed(f64, {3, 3});
  Simulation sim = simulate({a() = a() + 10, rotate_buffers({a, b, c})}, {2}, {.arrays = {{a, first}, {c, third}}});
  sim.fill(b, 2);
  sim.run();
  BOOST_TEST(holds(first, {2, 2}));
  BOOST_TEST(holds(sim.array(b), {3, 3}));
  BOOST_TEST(holds(third, {11, 11}));
  std::vector<double> seen;
  sim.run(4, {.every = 2, .callback = [&](Simulation&) { seen.push_back(first.read<double>()(0)); }});
  WEFT_CHECK(seen == std::vector<double>{3, 12});
}

BOOST_AUTO_TEST_CASE(fields_have_their_own_sizes) {
  const Field fine("fine", 1), coarse("coarse", 1, {.shape = {3}}), faces("faces", 1, {.shape = {7}});
  Simulation sim = simulate(
      {fine() = coord(0), coarse() = fine.at(2 * coord(0)) + fine.at(2 * coord(0) + 1), fill_ghosts(fine, Periodic{}),
       faces() = fine() - fine(-1), stage(fine() = faces(1) + faces(), {.iteration_slice = {{.start = -2}}})},
      {6});
  sim.run();
  BOOST_TEST(holds(sim.array(coarse), {1, 5, 9}));
  BOOST_TEST(holds(sim.array(faces), {-5, 1, 1, 1, 1, 1, -5}));
  BOOST_TEST(interior_holds(sim, fine, [](const Index& e) { return std::array{0, 1, 2, 3, 2, -4}[e[0]]; }));
}

BOOST_AUTO_TEST_CASE(a_profile_is_written_along_its_own_axis) {
  const Field u("u", 2), depth("depth", 1, {.axes = {1}});
  Simulation sim = simulate({depth() = 2 * depth(), u() = depth(1) + coord(0)}, {2, 3});
  sim.fill(depth, coord(1), Region::All);
  sim.run();
  BOOST_TEST(holds(sim.array(u), {2, 3, 4, 5, 3, 4}));
}

BOOST_AUTO_TEST_CASE(a_stage_runs_over_a_list_that_may_change_between_runs) {
  const Field u("u", 1), cells = Field::index_list("cells", 1);
  const Array list = listed(i64, {0, 3}, 1);
  Simulation sim = simulate({stage(u() = u() + 1, {.index_field = cells})}, {4}, {.arrays = {{cells, list}}});
  sim.run();
  list.read_write<std::int64_t>()(1, 0) = 2;
  sim.run();
  BOOST_TEST(holds(sim.array(u), {2, 0, 1, 1}));
  list.read_write<std::int64_t>()(1, 0) = 4;
  WEFT_CHECK_REFUSED("'u'", sim.run());
}

BOOST_AUTO_TEST_CASE(calls_see_and_change_what_they_declare) {
  const Field u("u", 1), v("v", 1);
  const Symbol mean("mean");
  const auto adjust = [&](Simulation& sim) {
    sim.set(mean, sim.sum(u()) / 2);
    sim.array(v).read_write<double>()(0) = 100;
  };
  for (const Statement& statement : {call("adjust", adjust, {.reads = {u}, .writes = {v}}), call("adjust", adjust)}) {
    Simulation sim = simulate({u() = u() + 3, v() = 1, statement, v() = v() + mean}, {2});
    sim.run(2);
    BOOST_TEST(holds(sim.array(v), {106, 7}));
  }
  WEFT_CHECK_REFUSED("uses 'v', but does not declare it",
                     simulate({v() = 1, call("adjust", adjust, {.reads = {u}})}, {2}).run());
  WEFT_CHECK_REFUSED("'run' within a step", simulate({call("again", [](Simulation& sim) { sim.run(); })}, {2}).run());
}

BOOST_AUTO_TEST_CASE(a_temporary_gets_the_extent_of_its_readers) {
  const Field u("u", 1), v("v", 1), t = Field::temporary("t", 1);
  for (const bool optimize : {false, true}) {
    Simulation sim = simulate({t() = u(1) * u(), v() = t(-2) + t(1)}, {5}, {.plan = {.optimize = optimize}});
    sim.fill(u, coord(0), Region::All);
    sim.run();
    BOOST_TEST(holds(sim.array(v), [](const Index& e) { return (e[0] - 1) * (e[0] - 2) + (e[0] + 2) * (e[0] + 1); }));
  }
  WEFT_CHECK_REFUSED("temporary 't'", simulate({v() = t()}, {5}));
  WEFT_CHECK_REFUSED("undefined", simulate({stage(t() = 1, {.iteration_slice = {{.start = 1}}}), v() = t()}, {5}));
}

BOOST_AUTO_TEST_CASE(stages_that_depend_across_cells_are_not_fused) {
  const Field q("q", 2);
  for (const Field& t : {Field("t", 2), Field::temporary("t", 2)}) {
    Simulation sim = simulate({t() = q(), stage(q() = t(-1, 0), {.iteration_slice = {{.start = 1}}})}, {37, 3});
    assign(sim, q);
    sim.run();
    BOOST_TEST(
        interior_holds(sim, q, [](const Index& e) { return scattered_at(std::max<std::int64_t>(e[0] - 1, 0), e[1]); }));
  }
}

BOOST_AUTO_TEST_CASE(reductions_leave_ghosts_out_and_follow_nested_types) {
  const Field u("u", 2), v("v", 2, {.components = {2}});
  Simulation sim = simulate({Program({u() = u() / 3}, {.default_dtype = f32}), v()[0] = 1}, {5, 4}, {.ghost = 1});
  sim.fill(u, 1, Region::All);
  BOOST_TEST(sim.sum(u()) == 20);
  sim.run();
  BOOST_TEST(sim.max(u()) == 1.0F / 3);
  sim.fill(v()[1], coord(0) - 2);
  BOOST_TEST(sim.min(v()[0] + v()[1]) == -1);
  BOOST_TEST(sim.min(v()[0] + 2 * v()[1]) == -3);
}

BOOST_AUTO_TEST_CASE(arrays_can_be_bound_and_released) {
  const Field u("u", 1), v("v", 1), kept("kept", 1);
  Simulation sim = simulate({v() = u(1), kept() = kept() + 1}, {2});
  for (const std::int64_t ghost : {1, 1, 2}) {
    const Array input = filled({2}, {.ghost = ghost}), output({2});
    sim.bind(u, input);
    sim.bind(v, output);
    sim.run();
    BOOST_TEST(holds(output, {scattered_at(1), scattered_at(2)}));
  }
  BOOST_TEST(holds(sim.array(kept), {3, 3}));
  WEFT_CHECK_REFUSED("needs 1 ghost layers", sim.bind(u, Array({2})));
  WEFT_CHECK_REFUSED("holds 'v' already", sim.bind(kept, sim.array(v)));
  sim.release(u);
  WEFT_CHECK_REFUSED("undefined", sim.run());
}

BOOST_AUTO_TEST_CASE(mistakes_are_named) {
  const Field u("u", 1), v("v", 1);
  const Symbol rate("rate"), count("count", i8);
  const Program step{v() = rate * u() + count};
  const Array array({4});
  Simulation sim = simulate(step, {4});
  WEFT_CHECK_REFUSED("'rate' has no value", sim.run());
  WEFT_CHECK_REFUSED("another of that name", sim.set(Symbol("rate"), 1));
  WEFT_CHECK_REFUSED("cannot hold 300", sim.set(count, 300));
  WEFT_CHECK_REFUSED("no field 'w'", sim.array(Field("w", 1)));
  WEFT_CHECK_REFUSED("but got -1", sim.run(-1));
  WEFT_CHECK_REFUSED("overlaps that of 'u'", simulate(step, {4}, {.arrays = {{u, array}, {v, array}}}));
  WEFT_CHECK_REFUSED("covers the grid", simulate(step, {5}, {.arrays = {{u, array}}}));
  WEFT_CHECK_REFUSED("has 1 axes, but the grid has 2", simulate(step, {4, 4}));
  sim.set(rate, 1);
  sim.set(count, 1);
  const auto guard = sim.array(v).read<double>();
  WEFT_CHECK_REFUSED("'v'", sim.run());
}

BOOST_AUTO_TEST_CASE(long_runs_report_their_progress) {
  const Field u("u", 1);
  Simulation sim = simulate({u() = u() + 1}, {1});
  std::ostringstream lines;
  std::vector<double> seen;
  sim.run(25, {.progress = &lines, .every = 10, .callback = [&](Simulation& now) { seen.push_back(now.max(u())); }});
  WEFT_CHECK(seen == std::vector<double>{10, 20});
  BOOST_TEST(lines.str().find("step 25 of 25, ") != std::string::npos);
  BOOST_TEST(lines.str().ends_with(" steps/s, 0:00:00 left\n"));
}

BOOST_AUTO_TEST_CASE(sources_at_both_ends_of_a_periodic_axis_run_in_tiles_and_blocks) {
  const Field u("u", 2), next("next", 2);
  const Program step{point_source(u(), {{3, 0}, {3, 63}}, 1), fill_ghosts(u, Periodic{}), next() = u(0, 1),
                     swap_buffers(u, next)};
  Simulation sim =
      simulate(step, {64, 64}, {.device_memory_limit = 50'000, .plan = {.tile_steps = 2, .tile_shape = {0, 4}}});
  BOOST_CHECK(plan_says(sim, "up to 2 steps in a pass"));
  sim.run(2);
  BOOST_CHECK(interior_holds(sim, u, [](const Index& e) {
    return e[0] != 3 || e[1] < 61 ? 0.0 : e[1] == 62 ? 2.0 : 1.0;
  }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
