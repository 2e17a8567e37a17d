#include "tools/bench/applications/application.hpp"
#include "tools/bench/applications/shallow_water/problem.hpp"

namespace weft::bench::applications::shallow_water {
namespace {

struct Model {
  FieldOptions three{.components = {3}};
  Field water{"water", 2, three}, a{"a", 2, three}, b{"b", 2, three}, sum{"sum", 2, three};
  Field slope_x{"slope x", 2}, slope_y{"slope y", 2};
  Field x = Field::temporary("flux x", 2, three), y = Field::temporary("flux y", 2, three);

  static Program boundaries(const Field& field) {
    return {fill_ghosts(field, Neumann{0}, both_faces(0)),
            fill_ghosts(field()[1], Reflect{.negate = true}, both_faces(0)),
            fill_ghosts(field, Periodic{}, both_faces(1))};
  }

  /// Through each cell's upper face.
  template <int Axis>
  static Statement fluxes(const Field& flux, const Field& from) {
    const auto side = [](const Access& cell) { return side_of<Expr>(cell[0], cell[1 + Axis], cell[2 - Axis]); };
    const Values<Expr, 3> values = flux_between<Axis>(side(from()), side(from(1 - Axis, Axis)));
    return stage({flux()[0] = values[0], flux()[1] = values[1], flux()[2] = values[2]}, {.name = flux.name()});
  }

  Program runge_kutta_stage(int number) const {
    const std::array states{water, a, b, a};
    const Field& from = states[number];
    std::vector<Assignment> update;
    for (int c = 0; c < 3; ++c) {
      Expr tendency = -((x()[c] - x(-1, 0)[c]) + (y()[c] - y(0, -1)[c]));
      if (c > 0) tendency = tendency - gravity * from()[0] * (c == 1 ? slope_x() : slope_y());
      update.push_back((number == 3 ? water : sum)()[c] =
                           (number == 0 ? water : sum)()[c] + share_of(number) * tendency);
      if (number < 3) update.push_back(states[number + 1]()[c] = water()[c] + lead_of(number) * tendency);
    }
    return {boundaries(from), fluxes<0>(x, from), fluxes<1>(y, from), stage(simultaneous(update), {.name = "update"})};
  }

  Program step() const {
    return {runge_kutta_stage(0), runge_kutta_stage(1), runge_kutta_stage(2), runge_kutta_stage(3)};
  }
};

}  // namespace

Application<double> application(const Settings& settings) {
  const bool on_cpu = settings.device.is_host();
  return {.name = "swe",
          .shape = settings.shape(Extents(2, on_cpu ? 2048 : 4096)),
          .steps = settings.steps.value_or(on_cpu ? 6 : 20),
          .make_problem = make_problem,
          .results = {"water"},
          .tolerance = 1e-10,
          .program = Model().step(),
          .plain = plain_step};
}

}  // namespace weft::bench::applications::shallow_water
