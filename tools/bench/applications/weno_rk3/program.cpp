#include "tools/bench/applications/application.hpp"
#include "tools/bench/applications/weno_rk3/problem.hpp"

namespace weft::bench::applications::weno_rk3 {
namespace {

struct Model {
  FieldOptions five{.components = {5}};
  Field q{"q", 3, five}, between{"between", 3, five}, w = Field::temporary("w", 3, five);
  std::array<Field, 3> flux{Field::temporary("flux x", 3, five), Field::temporary("flux y", 3, five),
                            Field::temporary("flux z", 3, five)};
  Symbol ratio{"dt_over_h"}, fastest{"fastest"};

  static Gas<Expr> gas_in(const Field& field) { return {field()[0], field()[1], field()[2], field()[3], field()[4]}; }

  static Statement assign(const Field& field, const Gas<Expr>& gas, const std::string& name) {
    const auto component = [&](int c) { return field()[c] = gas[c]; };
    return stage({component(0), component(1), component(2), component(3), component(4)}, {.name = name});
  }

  static Program boundaries(const Field& field) {
    return {fill_ghosts(field, Neumann{0}, {both_faces(0), both_faces(2)}),
            fill_ghosts(field()[3], Reflect{.negate = true}, both_faces(2)),
            fill_ghosts(field, Periodic{}, both_faces(1))};
  }

  /// Through each cell's upper face.
  template <int Axis>
  Statement fluxes() const {
    Gas<Expr> left, right;
    for (int c = 0; c < 5; ++c) {
      const auto at = [&](int n) -> Expr { return w(Axis == 0 ? n : 0, Axis == 1 ? n : 0, Axis == 2 ? n : 0)[c]; };
      left[c] = weno(at(-2), at(-1), at(0), at(1), at(2));
      right[c] = weno(at(3), at(2), at(1), at(0), at(-1));
    }
    return assign(flux[Axis], rusanov<Axis>(left, right), flux[Axis].name());
  }

  Program runge_kutta_stage(const Field& to, const Field& from, double kept) const {
    const auto& [x, y, z] = flux;
    Gas<Expr> updated;
    for (int c = 0; c < 5; ++c) {
      const Expr outflow = (x()[c] - x(-1, 0, 0)[c]) + (y()[c] - y(0, -1, 0)[c]) + (z()[c] - z(0, 0, -1)[c]);
      const Expr euler = from()[c] - ratio * outflow;
      updated[c] = kept == 0 ? euler : kept * q()[c] + (1 - kept) * euler;
    }
    return {boundaries(from), assign(w, primitives_of(gas_in(from)), "primitives"),
            fluxes<0>(),      fluxes<1>(),
            fluxes<2>(),      assign(to, updated, "update")};
  }

  Program step() const {
    return {set_max(fastest, signal_speed(primitives_of(gas_in(q)))), set_scalar(ratio, cfl_number / fastest),
            runge_kutta_stage(between, q, kept_in(0)), runge_kutta_stage(between, between, kept_in(1)),
            runge_kutta_stage(q, between, kept_in(2))};
  }
};

}  // namespace

Application<double> application(const Settings& settings) {
  const bool on_cpu = settings.device.is_host();
  return {.name = "weno-rk3",
          .shape = settings.shape(Extents(3, on_cpu ? 128 : 320), 4),
          .steps = settings.steps.value_or(on_cpu ? 3 : 10),
          .make_problem = make_problem,
          .results = {"q"},
          .tolerance = 1e-9,
          .program = Model().step(),
          .plain = plain_step};
}

}  // namespace weft::bench::applications::weno_rk3
