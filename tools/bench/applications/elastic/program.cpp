#include "tools/bench/applications/application.hpp"
#include "tools/bench/applications/elastic/problem.hpp"

namespace weft::bench::applications::elastic {
namespace {

Index index_of(const Cell& cell) { return {cell[0], cell[1], cell[2]}; }

struct Model {
  int order;
  Extents shape;
  int steps;
  Field vx{"vx", 3}, vy{"vy", 3}, vz{"vz", 3};
  Field xx{"xx", 3}, yy{"yy", 3}, zz{"zz", 3}, xy{"xy", 3}, xz{"xz", 3}, yz{"yz", 3};
  Field b{"buoyancy", 3}, lambda{"lambda", 3}, mu{"mu", 3};
  Field sponge_x{"sponge x", 1, {.axes = {0}}}, sponge_y{"sponge y", 1, {.axes = {1}}},
      sponge_z{"sponge z", 1, {.axes = {2}}};
  Expr damping = sponge_x() * (sponge_y() * sponge_z());

  Expr up(const Field& f, int axis) const {
    return derivative(f(), axis, {.order = order, .scheme = Difference::StaggeredForward});
  }
  Expr down(const Field& f, int axis) const {
    return derivative(f(), axis, {.order = order, .scheme = Difference::StaggeredBackward});
  }
  Assignment advance(const Field& f, const Expr& change) const { return f() = damping * (f() + change); }

  Program free_surface() const {
    return {fill_ghosts(zz, Dirichlet{0, Wall::OnCell}, lower_face(2)),
            fill_ghosts(xz, Reflect{.negate = true}, lower_face(2)),
            fill_ghosts(yz, Reflect{.negate = true}, lower_face(2))};
  }

  Statement velocity() const {
    const double h = 0.5 * dt_over_dx;
    return stage({advance(vx, h * (b() + b(1, 0, 0)) * (up(xx, 0) + down(xy, 1) + down(xz, 2))),
                  advance(vy, h * (b() + b(0, 1, 0)) * (down(xy, 0) + up(yy, 1) + down(yz, 2))),
                  advance(vz, h * (b() + b(0, 0, 1)) * (down(xz, 0) + down(yz, 1) + up(zz, 2)))},
                 {.name = "velocity"});
  }

  Statement stress() const {
    const double h = 0.25 * dt_over_dx;
    const Expr ex = down(vx, 0), ey = down(vy, 1);
    const Expr ez = where(coord(2) == 0, -lambda() / (lambda() + 2 * mu()) * (ex + ey), down(vz, 2));
    const auto normal = [&](const Expr& strain) {
      return dt_over_dx * (lambda() * (ex + ey + ez) + 2 * mu() * strain);
    };
    return stage({advance(xx, normal(ex)), advance(yy, normal(ey)), advance(zz, normal(ez)),
                  advance(xy, h * (mu() + mu(1, 0, 0) + mu(0, 1, 0) + mu(1, 1, 0)) * (up(vx, 1) + up(vy, 0))),
                  advance(xz, h * (mu() + mu(1, 0, 0) + mu(0, 0, 1) + mu(1, 0, 1)) * (up(vx, 2) + up(vz, 0))),
                  advance(yz, h * (mu() + mu(0, 1, 0) + mu(0, 0, 1) + mu(0, 1, 1)) * (up(vy, 2) + up(vz, 1)))},
                 {.name = "stress"});
  }

  // Weft's sources and receivers sit on cells, so these two interpolate.
  Program explosion() const {
    const Field wavelet("wavelet", 1, {.shape = {steps}}), weights("source weights", 1, {.shape = {8}});
    std::vector<Index> cells(8, index_of(source_in(shape).cell()));
    for (int number = 0; number < 8; ++number) {
      for (int axis = 0; axis < 3; ++axis) cells[number][axis] += corner(number)[axis];
    }
    const Expr amount = weights.at(point_number()) * wavelet.at(time_step());
    return {point_source(xx(), cells, amount), point_source(yy(), cells, amount), point_source(zz(), cells, amount)};
  }

  Statement record() const {
    const Field traces("traces", 2, {.shape = {steps, receiver_count}});
    const Field weights("receiver weights", 2, {.shape = {receiver_count, 8}});
    std::vector<Index> cells(receiver_count);
    for (int receiver = 0; receiver < receiver_count; ++receiver)
      cells[receiver] = index_of(receiver_in(shape, receiver).cell());
    Expr sample = 0;
    for (int number = 0; number < 8; ++number) {
      sample = sample + weights.at(point_number(), number) * shift(vz(), index_of(corner(number)));
    }
    return receivers(traces, cells, sample);
  }

  Program step() const {
    return Program({free_surface(), velocity(), stress(), explosion(), record()},
                   {.default_dtype = f32, .flush_denormals = true});
  }

  void clear_ghosts(Simulation& sim) const {
    for (const Field& wave : {vx, vy, vz, xx, yy, zz, xy, xz, yz}) sim.fill(wave, 0, Region::All);
  }
};

}  // namespace

Application<float> application(int order, const Settings& settings) {
  const bool on_cpu = settings.device.is_host();
  const Model model{order, settings.shape(Extents(3, on_cpu ? 256 : 512), 8),
                    settings.steps.value_or(on_cpu ? 32 : 64)};
  return {.name = "elastic" + std::to_string(order),
          .shape = model.shape,
          .steps = model.steps,
          .make_problem = make_problem,
          .results = {"vx", "vy", "vz", "xx", "yy", "zz", "xy", "xz", "yz", "traces"},
          .tolerance = 1e-4,
          .program = model.step(),
          .prepare = [model](Simulation& sim) { model.clear_ghosts(sim); },
          .plain = order == 4 ? plain_step<2> : plain_step<4>};
}

}  // namespace weft::bench::applications::elastic
