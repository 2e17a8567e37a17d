#include "tests/support/simulations.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(device_boundaries)

BOOST_AUTO_TEST_CASE(periodic_ghosts_are_right_in_corners_and_when_wider_than_the_grid) {
  const Field u("u", 3, {.components = {2}});
  Simulation sim = simulate({fill_ghosts(u, Periodic{})}, {5, 2, 3}, {.ghost = 3});
  assign(sim, u);
  sim.run();
  BOOST_TEST(holds(sim.array(u),
                   [](const Index& e) { return scattered_at(wrap(e[0], 5), wrap(e[1], 2), wrap(e[2], 3), e[3]); }));
}

BOOST_AUTO_TEST_CASE(dirichlet_and_neumann_continue_a_linear_field_from_any_wall) {
  const Field u("u", 2);
  const Expr exact = 2 * coord(0) - 3 * coord(1) + time_step() + 0.5;
  for (const Wall wall : {Wall::Midway, Wall::OnCell, Wall::OnGhost}) {
    const Wall open = wall == Wall::OnGhost ? Wall::Midway : wall;
    Simulation sim =
        simulate({u() = exact, fill_ghosts(u, Dirichlet{exact, wall}, both_faces(0)),
                  fill_ghosts(u, Neumann{3, open}, lower_face(1)), fill_ghosts(u, Neumann{-3, open}, upper_face(1))},
                 {5, 4}, {.ghost = 3});
    sim.run(3);
    BOOST_TEST(holds(sim.array(u), [](const Index& e) { return static_cast<double>(2 * e[0] - 3 * e[1]) + 2.5; }));
  }
}

BOOST_AUTO_TEST_CASE(dirichlet_on_the_cell_sets_the_outermost_node) {
  const Field u("u", 1);
  Simulation sim = simulate({u() = 1, fill_ghosts(u, Dirichlet{5, Wall::OnCell})}, {4}, {.ghost = 1});
  sim.run();
  BOOST_TEST(holds(sim.array(u), {9, 5, 1, 1, 5, 9}));
}

BOOST_AUTO_TEST_CASE(a_ghost_mirrors_the_opposite_node_as_its_rule_sets_it) {
  const Field u("u", 1);
  const auto filled_with = [&](int ghost) {
    Simulation sim = simulate({u() = 1, fill_ghosts(u, Dirichlet{5, Wall::OnCell})}, {3}, {.ghost = ghost});
    sim.run();
    return sim.array(u);
  };
  BOOST_TEST(holds(filled_with(2), {5, 9, 5, 1, 5, 9, 5}));
  BOOST_TEST(holds(filled_with(3), {1, 5, 9, 5, 1, 5, 9, 5, 1}));
}

BOOST_AUTO_TEST_CASE(each_component_and_face_has_its_own_rule) {
  const Field v("v", 1, {.components = {2}});
  const CustomBoundary extrapolate{
      [](const GhostCell& ghost) { return ghost.inside() + ghost.layer * (ghost.inside() - ghost.inside(1)); }};
  Simulation sim = simulate(
      {stage({v()[0] = coord(0) + 1, v()[1] = coord(0) * coord(0)}), fill_ghosts(v()[0], Reflect{.negate = true}),
       fill_ghosts(v()[1], Reflect{.wall = Wall::OnCell}, lower_face(0)),
       fill_ghosts(v()[1], extrapolate, upper_face(0))},
      {3}, {.ghost = 2});
  sim.run();
  BOOST_TEST(holds(sim.array(v), {-2, -1, 1, 2, 3, -3, -2, 4, 1, 0, 1, 4, 7, 10}));
}

BOOST_AUTO_TEST_CASE(mirrors_reach_further_than_the_interior_is_wide) {
  const Field u("u", 1);
  Simulation sim = simulate({u() = coord(0) + 1, fill_ghosts(u, Reflect{})}, {2}, {.ghost = 3});
  sim.run();
  BOOST_TEST(holds(sim.array(u), {2, 2, 1, 1, 2, 2, 1, 1}));
}

BOOST_AUTO_TEST_CASE(streaming_in_place_crosses_periodic_borders) {
  // The two halves of the AA pattern, without collisions: together they move each population by two cells.
  const std::vector<Index> steps{{1, 0}, {1, 1}, {0, -1}, {0, 1}, {-1, -1}, {-1, 0}};
  const Field f("f", 2, {.components = {6}});
  std::vector<Assignment> even, odd;
  for (int q = 0; q < 6; ++q) {
    even.push_back(f()[5 - q] = f()[q]);
    odd.push_back(f(steps[q])[q] = f(steps[5 - q])[5 - q]);
  }
  Simulation sim = simulate({simultaneous(even), fill_ghosts(f, Periodic{}), simultaneous(odd)}, {7, 5});
  assign(sim, f);
  sim.run(3);
  BOOST_TEST(interior_holds(sim, f, [&](const Index& e) {
    return scattered_at(wrap(e[0] - 6 * steps[e[2]][0], 7), wrap(e[1] - 6 * steps[e[2]][1], 5), e[2]);
  }));
}

BOOST_AUTO_TEST_CASE(sources_add_and_receivers_record) {
  const Field u("u", 2), traces("traces", 2, {.shape = {3, 2}});
  Simulation sim = simulate({point_source(u(), {{1, 1}, {2, 0}, {1, 1}}, point_number() + 1 + 10 * time_step()),
                             receivers(traces, {{1, 1}, {2, 0}}, u())},
                            {3, 2});
  sim.run(3);
  BOOST_TEST(holds(sim.array(traces), {4, 28, 72, 2, 14, 36}));
  WEFT_CHECK_REFUSED("the receivers for 'traces'", sim.run());
  WEFT_CHECK_REFUSED("must lie in the interior", simulate({point_source(u(), {{3, 0}}, 1)}, {3, 2}));
}

BOOST_AUTO_TEST_CASE(undefined_and_stale_ghosts_are_reported_before_anything_runs) {
  const Field u("u", 1), next("next", 1);
  const Program smooth{next() = u(-1) + u(1), swap_buffers(u, next)};
  Simulation sim = simulate(smooth, {3});
  sim.fill(u, 1);
  WEFT_CHECK_REFUSED("'u' beyond the lower face of axis 0, which are undefined", sim.run());
  sim.fill(u, 5, Region::Ghosts);
  WEFT_CHECK_REFUSED("undefined", sim.run(2));
  BOOST_TEST(sim.step() == 0);
  sim.fill(next, 7, Region::Ghosts);
  WEFT_CHECK_REFUSED("fixed ghosts differ", sim.run(2));
  sim.fill(next, 5, Region::Ghosts);
  sim.run(2);
  BOOST_TEST(holds(sim.array(u), {5, 7, 12, 7, 5}));

  WEFT_CHECK_REFUSED("stale", simulate({fill_ghosts(u, Periodic{}), u() = 2 * u(), next() = u(1)}, {3}).run());
  WEFT_CHECK_REFUSED("stale",
                     simulate({fill_ghosts(u, Periodic{}), repeat(2, {next() = u(1), u() = next()})}, {3}).run());
  WEFT_CHECK_REFUSED("upper face", simulate({fill_ghosts(u, Reflect{}, lower_face(0)), smooth}, {3}).run());
}

BOOST_AUTO_TEST_CASE(ghosts_count_as_filled_only_if_the_user_wrote_them) {
  const Field u("u", 2), v("v", 2);
  Simulation sim = simulate({v() = u(1, 0) + u(0, -1)}, {4, 3});
  assign(sim, u);
  WEFT_CHECK_REFUSED("undefined", sim.run());
  sim.array(u).copy_from(filled({4, 3}, {.ghost = 1}));
  sim.run();
  BOOST_TEST(interior_holds(
      sim, v, [](const Index& e) { return scattered_at(e[0] + 1, e[1]) + scattered_at(e[0], e[1] - 1); }));

  Simulation late = simulate({v() = u(1, 0), fill_ghosts(u, Periodic{})}, {4, 3});
  late.apply({fill_ghosts(u, Periodic{})});
  late.run(2);
  assign(late, u);
  WEFT_CHECK_REFUSED("stale", late.run());
}

BOOST_AUTO_TEST_CASE(corners_that_a_rule_leaves_out_cannot_be_read_later) {
  const Field u("u", 2), wall("wall", 2), v("v", 2);
  Simulation sim = simulate({u() = 1, wall() = 1, fill_ghosts(u, Dirichlet{wall()}), v() = u(-1, 0) + u(0, 1)}, {4, 3});
  sim.run();
  BOOST_TEST(sim.min(u(-1, 0)) == 1);
  WEFT_CHECK_REFUSED("corners of the ghosts of 'u'", sim.min(u(-1, 1)));
  sim.apply({fill_ghosts(u, Dirichlet{1}), v() = u(-1, 1)});
  BOOST_TEST(sim.min(v()) == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
