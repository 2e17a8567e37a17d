#include "tools/bench/applications/application.hpp"
#include "tools/bench/applications/fdtd/problem.hpp"

namespace weft::bench::applications::fdtd {
namespace {

/// Advances E from H, or H from E.
struct Update {
  bool electric;
  Field to, of;
  Expr factor;

  Expr difference(int component, int axis) const {
    return derivative(of()[component], axis,
                      {.scheme = electric ? Difference::StaggeredBackward : Difference::StaggeredForward});
  }

  Statement curl() const {
    const auto component = [this](int c) {
      const int p = (c + 1) % 3, q = (c + 2) % 3;
      return to()[c] += factor * (difference(q, p) - difference(p, q));
    };
    return stage({component(0), component(1), component(2)}, {.name = to.name()});
  }

  /// Each layer keeps its memory in a slab of its own shape.
  Program absorb(const Extents& grid, int axis) const {
    const Field decay(name_of("decay", electric, axis), 1, {.axes = {axis}});
    const Field gain(name_of("gain", electric, axis), 1, {.axes = {axis}});
    const auto layer = [&](bool is_upper) {
      Index lower{0, 0, 0}, upper = grid, shape = grid;
      shape[axis] = layer_thickness(grid);
      lower[axis] = is_upper ? grid[axis] - shape[axis] : 0;
      upper[axis] = lower[axis] + shape[axis];
      const Field slab(name_of(is_upper ? "upper" : "lower", electric, axis), 3, {.components = {2}, .shape = shape});
      const auto memory = [&](int c) {
        return is_upper ? slab.at(coord(0) - lower[0], coord(1) - lower[1], coord(2) - lower[2])[c] : slab()[c];
      };
      const int p = (axis + 1) % 3, q = (axis + 2) % 3;
      const Expr first = decay() * memory(0) + gain() * difference(q, axis);
      const Expr second = decay() * memory(1) + gain() * difference(p, axis);
      return stage(
          simultaneous({memory(0) = first, memory(1) = second, to()[p] -= factor * first, to()[q] += factor * second}),
          {.name = slab.name(), .box = Box{lower, upper}});
    };
    return {layer(false), layer(true)};
  }

  Program program(const Extents& grid) const { return {curl(), absorb(grid, 0), absorb(grid, 1), absorb(grid, 2)}; }
};

Program step(const Field& e, const Field& h, const Extents& shape, int steps) {
  const Field material("material", 3);
  const Field pulse("pulse", 1, {.shape = {steps}}), trace("trace", 2, {.shape = {steps, 1}});
  const Antennas antennas = antennas_in(shape);
  const auto index_of = [](const Cell& cell) { return Index{cell[0], cell[1], cell[2]}; };
  return Program({Update{false, h, e, -courant}.program(shape), Update{true, e, h, material()}.program(shape),
                  point_source(e()[2], {index_of(antennas.lower), index_of(antennas.upper)}, pulse.at(time_step())),
                  receivers(trace, {index_of(antennas.probe)}, e()[2])},
                 {.default_dtype = f32, .flush_denormals = true});
}

}  // namespace

Application<float> application(const Settings& settings) {
  const bool on_cpu = settings.device.is_host();
  const Extents shape = settings.shape(Extents(3, on_cpu ? 320 : 512), 8);
  const int steps = settings.steps.value_or(on_cpu ? 32 : 64);
  const Field e("E", 3, {.components = {3}}), h("H", 3, {.components = {3}});
  const auto clear_ghosts = [e, h](Simulation& sim) {
    for (const Field& field : {e, h}) sim.fill(field, 0, Region::All);
  };
  return {.name = "fdtd",
          .shape = shape,
          .steps = steps,
          .make_problem = make_problem,
          .results = {"E", "H", "trace"},
          .tolerance = 1e-4,
          .program = step(e, h, shape, steps),
          .prepare = clear_ghosts,
          .plain = plain_step};
}

}  // namespace weft::bench::applications::fdtd
