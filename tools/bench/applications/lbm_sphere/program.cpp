#include "tools/bench/applications/application.hpp"
#include "tools/bench/applications/lbm_sphere/problem.hpp"

namespace weft::bench::applications::lbm_sphere {
namespace {

struct Model {
  Extents shape;
  int steps;
  Field f{"f", 3, {.components = {directions}}}, next{"next", 3, {.components = {directions}}};
  Field solid{"solid", 3, {.dtype = u8}};
  std::array<Symbol, 3> force{Symbol("force x"), Symbol("force y"), Symbol("force z")};

  static Access upstream(const Field& field, int q) { return field(-step_of(q, 0), -step_of(q, 1), -step_of(q, 2)); }

  Program edges() const {
    const CustomBoundary equilibrium{[](const GhostCell& ghost) { return Expr(inflow(ghost.component[0])); }};
    return {fill_ghosts(f, equilibrium, lower_face(0)), fill_ghosts(f, Neumann{0}, upper_face(0)),
            fill_ghosts(f, Periodic{}, {both_faces(1), both_faces(2)}),
            fill_ghosts(solid, Periodic{}, {both_faces(1), both_faces(2)})};
  }

  /// The flags decide the bounce-back and the force within the one kernel.
  Statement stream_and_collide() const {
    const auto bounces = [this](int q) { return upstream(solid, q) != 0; };
    Values<Expr, directions> pulled;
    pulled[0] = f()[0];
    for (int q = 1; q < directions; ++q) pulled[q] = where(bounces(q), f()[opposite(q)], upstream(f, q)[q]);
    const Values<Expr, directions> out = collided(pulled);

    std::vector<Assignment> stores;
    stores.reserve(directions + 3);
    for (int q = 0; q < directions; ++q) stores.push_back(next()[q] = where(solid() != 0, weight(q), out[q]));
    for (int axis = 0; axis < 3; ++axis) {
      Expr push = 0;
      for (int q = 1; q < directions; ++q) {
        if (step_of(q, axis) != 0) push = push + where(bounces(q), -2 * step_of(q, axis) * f()[opposite(q)], 0);
      }
      stores.push_back(set_sum(force[axis], where(solid() == 0, push, 0)));
    }
    return stage(stores, {.name = "stream and collide"});
  }

  Statement record() const {
    const Field forces("forces", 2, {.shape = {steps, 3}});
    const auto along = [&](int axis) { return forces.at(time_step(), axis) = force[axis]; };
    return stage({along(0), along(1), along(2)}, {.name = "record", .iteration_slice = {Slice::at(0), Slice::at(0)}});
  }

  Program step() const { return {edges(), stream_and_collide(), record(), swap_buffers(f, next)}; }

  void place_sphere(Simulation& sim) const {
    sim.fill(solid, 0, Region::All);
    const Guard<std::uint8_t> flags = sim.array(solid).read_write<std::uint8_t>();
    const Box part = sim.grid().part();
    for (int k = part.lower[2]; k < part.upper[2]; ++k) {
      for (int j = part.lower[1]; j < part.upper[1]; ++j) {
        for (int i = part.lower[0]; i < part.upper[0]; ++i) flags(i, j, k) = is_solid(shape, i, j, k) ? 1 : 0;
      }
    }
  }
};

}  // namespace

Application<double> application(const Settings& settings) {
  const bool on_cpu = settings.device.is_host();
  const std::int64_t n = on_cpu ? 96 : 192;
  const Model model{settings.shape({2 * n, n, n}, 8), settings.steps.value_or(on_cpu ? 32 : 64)};
  return {.name = "lbm-sphere",
          .shape = model.shape,
          .steps = model.steps,
          .make_problem = make_problem,
          .results = {"f", "forces"},
          .tolerance = 1e-10,
          .program = model.step(),
          .prepare = [model](Simulation& sim) { model.place_sphere(sim); },
          .plain = plain_step};
}

}  // namespace weft::bench::applications::lbm_sphere
