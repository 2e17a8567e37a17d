#include "tests/sim/mpi/workloads.hpp"

#include "tools/bench/formulas.hpp"

namespace weft::test {
namespace {

Trial in_time_tiles(Trial trial, int steps) {
  trial.options.plan.tile_steps = steps;
  return trial;
}

void check_with_and_without_tiles(const Trial& trial, int steps) {
  check_on_ranks(trial, groups());
  if (!default_device().is_host()) return;
  BOOST_TEST(check_on_ranks(in_time_tiles(trial, steps), groups()).find("steps in a pass") != std::string::npos);
}

}  // namespace

Trial heat_trial() {
  const Field u("u", 2), next("next", 2);
  const Symbol alpha("alpha");
  const Expr noise = Random(2, 11, time_step()).uniform() / 100;
  const Program heat{
      fill_ghosts(u, Periodic{}, both_faces(0)), fill_ghosts(u, Dirichlet{coord(0) * 0.5}, lower_face(1)),
      fill_ghosts(u, Neumann{0.25}, upper_face(1)),
      next() = u() + alpha * (u(1, 0) + u(-1, 0) + u(0, 1) + u(0, -1) - 4 * u()) + noise, swap_buffers(u, next)};
  return {heat, {37, 13}, [=](Simulation& sim) {
            sim.set(alpha, 0.2);
            fill_randomly(sim, u);
            sim.run(7);
            sim.run(2);
          }};
}

Trial wave_trial() {
  const bench::Formula wave = bench::wave25();
  const Field u = wave.inputs[0], c = wave.inputs[1], old = wave.output;
  const Field traces("traces", 2, {.dtype = f32, .shape = {5, 3}});
  const Program step{stage(wave.assignments),
                     point_source(old(), {{4, 5, 6}, {8, 0, 5}}, cast(f32, time_step() + point_number())),
                     swap_buffers(u, old), receivers(traces, {{0, 0, 0}, {8, 10, 12}, {4, 6, 7}}, u())};
  return {step, {9, 11, 13}, [=](Simulation& sim) {
            for (const Field& field : {u, old, c}) fill_randomly(sim, field, 0, 0.1);
            sim.run(5);
          }};
}

Trial lbm_trial() {
  const bench::Formula lbm = bench::lbm19();
  const Field f = lbm.inputs[0];
  return {{fill_ghosts(f, Periodic{}), stage(lbm.assignments), swap_buffers(f, lbm.output)},
          {5, 6, 7},
          [=](Simulation& sim) {
            fill_randomly(sim, f, 0.04, 0.02);
            sim.run(4);
          }};
}

// The AA pattern: one step stays within each cell, and the next pulls from the neighbours and pushes to them.
Trial lbm_in_place_trial() {
  const Field f("f", 3, {.components = {19}});
  const auto collide = [&](int reach) {
    std::vector<Expr> in;
    Expr density = 0;
    for (int q = 0; q < 19; ++q) {
      const auto [x, y, z] = bench::lattice<19>[q].step;
      density += in.emplace_back(f(-reach * x, -reach * y, -reach * z)[reach == 0 ? q : 18 - q]);
    }
    std::vector<Assignment> stores;
    for (int q = 0; q < 19; ++q) {
      const auto [x, y, z] = bench::lattice<19>[q].step;
      const Expr relaxed = in[q] + bench::relaxation_rate * (bench::lattice<19>[q].weight * density - in[q]);
      stores.push_back(f(reach * x, reach * y, reach * z)[reach == 0 ? 18 - q : q] = relaxed);
    }
    return simultaneous(stores);
  };
  return {{collide(0), fill_ghosts(f, Periodic{}), collide(1)}, {5, 6, 7}, [=](Simulation& sim) {
            fill_randomly(sim, f, 0.04, 0.02);
            sim.run(3);
          }};
}

BOOST_AUTO_TEST_SUITE(workloads)

BOOST_AUTO_TEST_CASE(heat) { check_with_and_without_tiles(heat_trial(), 4); }
BOOST_AUTO_TEST_CASE(wave25_with_a_source) { check_with_and_without_tiles(wave_trial(), 3); }
BOOST_AUTO_TEST_CASE(lbm19) { check_with_and_without_tiles(lbm_trial(), 2); }
BOOST_AUTO_TEST_CASE(lbm19_in_place) { check_with_and_without_tiles(lbm_in_place_trial(), 2); }

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
