#include <cmath>

#include "tests/support/simulations.hpp"

namespace weft::test {
namespace {

Statement on_layer(const Assignment& assignment, int axis, int layer) {
  std::vector<Slice> slices(2);
  slices[axis] = Slice::at(layer);
  return stage(assignment, {.iteration_slice = slices});
}

/// Fills the four faces, and no corner.
Program insulate(const Field& u) {
  return {on_layer(u(-1, 0) = u(), 0, 0), on_layer(u(1, 0) = u(), 0, -1), on_layer(u(0, -1) = u(), 1, 0),
          on_layer(u(0, 1) = u(), 1, -1)};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(device_ghost_reads)

BOOST_AUTO_TEST_CASE(corners_layers_and_parts_of_faces_count_apart) {
  const Field u("u", 2), v("v", 2), t = Field::temporary("t", 2);
  const auto run = [](const Program& program) { simulate(program, {4, 3}).run(); };
  WEFT_CHECK_REFUSED("corners of the ghosts of 'u'", run({insulate(u), v() = u(1, 1)}));
  WEFT_CHECK_REFUSED("corners of the ghosts of 'u'", run({insulate(u), t() = u(1, 0), v() = t(0, 1)}));
  WEFT_CHECK_REFUSED("undefined in [5:6, 0:3]", run({insulate(u), v() = u(2, 0)}));
  WEFT_CHECK_REFUSED("undefined in [-1:0, 2:3]",
                     run({on_layer(when(coord(1) < 2, {u(-1, 0) = 1}), 0, 0), v() = u(-1, 0)}));
  WEFT_CHECK_REFUSED("corners of the ghosts of 'u'",
                     run({fill_ghosts(u, Periodic{}, both_faces(0)), on_layer(u(0, 1) = u(), 1, -1), v() = u(1, 1)}));
}

BOOST_AUTO_TEST_CASE(what_stages_are_sure_to_store_can_be_read) {
  const Field u("u", 2), v("v", 2), flux = Field::temporary("flux", 2, {.components = {2}});
  Simulation sim = simulate({insulate(u), stage({flux()[0] = u(1, 0) - u(), flux()[1] = u(0, 1) - u()}),
                             v() = flux()[0] - flux(-1, 0)[0] + flux()[1] - flux(0, -1)[1]},
                            {4, 3});
  assign(sim, u);
  sim.run();
  BOOST_TEST(sim.sum(v()) == 0);

  Simulation inlet = simulate({on_layer(when(coord(1) < 2, {u(-1, 0) = 1}), 0, 0),
                               stage(u.at(-1, 2) = 5, {.iteration_slice = {Slice::at(0), Slice::at(0)}}),
                               fill_ghosts(u, Neumann{0}, upper_face(0)), v() = u(-1, 0)},
                              {4, 3});
  inlet.run();
  BOOST_TEST(inlet.sum(v()) == 7);
}

BOOST_AUTO_TEST_CASE(a_store_into_a_wall_leaves_periodic_ghosts_fresh) {
  const Field f("f", 2, {.components = {2}}), next("next", 2, {.components = {2}});
  Simulation sim = simulate({fill_ghosts(f, Periodic{}, both_faces(0)), on_layer(f(-1, -1)[0] = f()[1], 1, 0),
                             on_layer(f(1, 1)[1] = f()[0] + 0.5, 1, -1),
                             stage({next()[0] = f(-1, -1)[0], next()[1] = f(1, 1)[1]}), swap_buffers(f, next)},
                            {8, 4});
  sim.fill(f, coord(0));
  sim.run(3);
  BOOST_TEST(sim.sum(f()[0] + f()[1]) == 2 * 4 * 28 + 3 * 0.5 * 8);
}

BOOST_AUTO_TEST_CASE(run_time_indices_enter_only_ghosts_that_hold_a_value) {
  const Field u("u", 1), v("v", 1), place("place", 1, {.dtype = i32});
  const Symbol i("i", i32), probe("probe");
  Simulation sim =
      simulate({fill_ghosts(u, Dirichlet{3}, lower_face(0)), set_scalar(probe, u.at(i)), v() = u.at(place())}, {4},
               {.ghost = 1});
  sim.set(i, -1);
  sim.fill(place, -1);
  sim.run();
  BOOST_TEST(sim.get<double>(probe) == 6);
  BOOST_TEST(sim.min(v()) == 6);
  sim.set(i, 4);
  WEFT_CHECK_REFUSED("is undefined or stale", sim.run());
  sim.set(i, 3);
  sim.fill(place, 4);
  WEFT_CHECK_REFUSED("is undefined or stale", sim.run());
  sim.fill(u, 9, Region::All);
  sim.run();
  BOOST_TEST(sim.min(v()) == 9);
}

BOOST_AUTO_TEST_CASE(listed_rows_enter_only_ghosts_that_hold_a_value) {
  const Field u("u", 1), rows = Field::index_list("rows", 1, i32);
  const Symbol total("total");
  Simulation sim = simulate({stage(set_sum(total, u()), {.index_field = rows})}, {4},
                            {.arrays = {{rows, listed(i32, {0, 4}, 1)}}, .ghost = 1});
  WEFT_CHECK_REFUSED("row 1 of 'rows'", sim.run());
  sim.fill(u, 2, Region::All);
  sim.run();
  BOOST_TEST(sim.get<double>(total) == 4);
}

BOOST_AUTO_TEST_CASE(offsets_keep_to_the_reach_although_there_are_more_ghosts) {
  const Field u("u", 1), v("v", 1), step("step", 1, {.dtype = i32});
  const Symbol d("d", i32);
  for (const Expr& value : {Expr(u(d)), Expr(u(step())), shift(u(d - 1), {1})}) {
    Simulation sim =
        simulate({fill_ghosts(u, Periodic{}), step() = d, stage(v() = value, {.reach = 2})}, {6}, {.ghost = 4});
    assign(sim, u);
    sim.set(d, 2);
    sim.run();
    BOOST_TEST(interior_holds(sim, v, [](const Index& e) { return scattered_at(wrap(e[0] + 2, 6)); }));
    sim.set(d, 3);
    WEFT_CHECK_REFUSED("'reach' of 2", sim.run());
  }
}

BOOST_AUTO_TEST_CASE(a_call_may_write_only_what_it_declares) {
  const Field u("u", 1), v("v", 1);
  const Array own({8}, {.ghost = 1});
  const auto run = [&](const std::function<void(Simulation&)>& function, const CallEffects& effects) {
    simulate({fill_ghosts(u, Periodic{}), call("set", function, effects), v() = u(1)}, {8}, {.arrays = {{u, own}}})
        .run();
  };
  WEFT_CHECK_REFUSED("the call 'set' writes 'u'", run([&](Simulation& sim) { assign(sim, u); }, {.reads = {u}}));
  WEFT_CHECK_REFUSED("the call 'set' writes 'u'",
                     run([&](Simulation&) { own.read_write<double>()(0) = 1; }, {.reads = {v}}));

  const auto set_and_look = [&](Simulation& sim) {
    assign(sim, u);
    static_cast<void>(sim.sum(u(1)));
  };
  WEFT_CHECK_REFUSED(
      "stale",
      simulate({fill_ghosts(u, Periodic{}), call("set", set_and_look, {.writes = {u}})}, {8}, {.ghost = 1}).run());
}

BOOST_AUTO_TEST_CASE(ghosts_are_set_one_by_one_and_the_others_stay_zero) {
  const Field a("a", 2), b("b", 2);
  Simulation sim = simulate({b() = a(-1, 0)}, {4, 4});
  const Array array = sim.array(a);
  array.read_write<double>()(-1, 1) += 7;
  WEFT_CHECK_REFUSED("undefined in [-1:0, 0:1]", sim.run());
  {
    const Guard<double> guard = array.read_write<double>();
    *guard.address({-1, 0}) = 0;
    *guard.address({-1, 2}) += 1;
  }
  WEFT_CHECK_REFUSED("undefined in [-1:0, 3:4]", sim.run());
  BOOST_TEST(!std::signbit(array.read<double>()(-1, 3)));
  build({a() = 0})({{a, array}}, {.box = Box{{-1, 3}, {0, 4}}});
  sim.run();
  BOOST_TEST(sim.sum(b()) == 8);
}

BOOST_AUTO_TEST_CASE(ghosts_of_integers_never_hold_a_mark) {
  const Field a("a", 2, {.dtype = i32}), b("b", 2, {.dtype = i32});
  Simulation sim = simulate({b() = a(-1, 0)}, {4, 4});
  sim.array(a).read_write<int>()(-1, 1) = 7;
  WEFT_CHECK_REFUSED("undefined", sim.run());
  {
    const Guard<int> guard = sim.array(a).read_write<int>();
    *guard.address({-1, 2}) += 1;
  }
  sim.run();
  BOOST_TEST(sim.sum(b()) == 8);
}

BOOST_AUTO_TEST_CASE(a_boundary_fills_the_users_ghosts_before_they_are_read) {
  const Field u("u", 1), next("next", 1);
  const Assignment smooth = next() = (u(1) + u(-1)) / 2;
  for (const Program& step : {Program{smooth, swap_buffers(u, next), fill_ghosts(u, Periodic{})},
                              Program{smooth, fill_ghosts(next, Periodic{}), swap_buffers(u, next)},
                              Program{fill_ghosts(u, Periodic{}), smooth, swap_buffers(u, next)}}) {
    const Array own = filled({8}, {.ghost = 1}, [](const Index& e) { return e[0] >= 0 && e[0] < 8 ? 1 : 0; });
    Simulation sim = simulate(step, {8}, {.arrays = {{u, own}}});
    sim.run();
    BOOST_TEST(sim.sum(u()) == 8);
    sim.fill(u, coord(0), Region::All);
    BOOST_TEST(sim.sum(u(1)) == 28);
  }
  const Symbol t("t");
  Simulation sim = simulate({smooth, swap_buffers(u, next), fill_ghosts(u, Dirichlet{t}), set_scalar(t, t + 1)}, {8});
  sim.set(t, 0);
  sim.fill(u, 1, Region::All);
  WEFT_CHECK_REFUSED("not those of the Program's boundary", sim.run());
  Simulation timed = simulate({smooth, swap_buffers(u, next), fill_ghosts(u, Dirichlet{sqrt(1.0 * time_step())})}, {8});
  timed.fill(u, 1, Region::All);
  WEFT_CHECK_REFUSED("not those of the Program's boundary", timed.run());
}

BOOST_AUTO_TEST_CASE(swapped_arrays_need_the_same_walls) {
  const Field u("u", 1), next("next", 1);
  const Program step{next() = u(-1), swap_buffers(u, next)};
  Simulation sim = simulate(step, {2}, {.arrays = {{u, Array({2}, {.ghost = 1})}, {next, Array({2}, {.ghost = 1})}}});
  sim.fill(u, 1, Region::All);
  WEFT_CHECK_REFUSED("fixed ghosts differ", sim.run(1000));
  sim.run(1);
  sim.array(u).read_write<double>()(1) = 4;
  WEFT_CHECK_REFUSED("fixed ghosts differ", sim.run(1));
  WEFT_CHECK_REFUSED("fixed ghosts differ", sim.apply({repeat(2, step)}));

  const auto set_wall = [&](Simulation& now) { now.fill(u, 1, Region::Ghosts); };
  Simulation looped = simulate({call("wall", set_wall, {.writes = {u}}), repeat(2, step)}, {2});
  looped.fill(u, 0, Region::Ghosts);
  looped.fill(next, -0.0, Region::Ghosts);
  WEFT_CHECK_REFUSED("fixed ghosts differ", looped.run());
  BOOST_TEST(looped.array(u).read<double>()(-1) == 1);
}

BOOST_AUTO_TEST_CASE(a_wall_may_be_set_anew_for_each_step) {
  const Field u("u", 1), next("next", 1);
  const Program step{next() = u(-1), swap_buffers(u, next)};
  const auto set_wall = [&](Simulation& sim) {
    sim.array(u).read_write<double>()(-1) = static_cast<double>(sim.step() % 2 == 0 ? 4 : 3);
  };
  Simulation by_hand = simulate(step, {2});
  for (int done = 0; done < 5; ++done) {
    set_wall(by_hand);
    by_hand.run();
  }
  BOOST_TEST(by_hand.sum(u()) == 4 + 3);

  Simulation called = simulate({call("wall", set_wall, {.writes = {u}}), step}, {2});
  for (const Field& field : {u, next}) called.fill(field, 0, Region::Ghosts);
  called.run(3);
  called.run(2);
  BOOST_TEST(called.sum(u()) == 4 + 3);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
