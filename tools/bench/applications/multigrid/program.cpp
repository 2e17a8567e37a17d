#include "tools/bench/applications/application.hpp"
#include "tools/bench/applications/multigrid/problem.hpp"

namespace weft::bench::applications::multigrid {
namespace {

Statement walls(const Field& u) { return fill_ghosts(u, Dirichlet{0}); }

Statement smooth(const Field& u, const Field& f, double h, int sweeps) {
  const Expr neighbours = u(-1, 0, 0) + u(1, 0, 0) + u(0, -1, 0) + u(0, 1, 0) + u(0, 0, -1) + u(0, 0, 1);
  const auto relax = [&](int colour) {
    return stage(u() = (neighbours + h * h * f()) * (1.0 / 6),
                 {.iteration_slice = {{.start = (coord(1) + coord(2) + colour) % 2, .step = 2}}});
  };
  return repeat(sweeps, {walls(u), relax(0), walls(u), relax(1)});
}

/// One of the eight fine cells in a coarse one.
Access child_in(const Field& fine, int child) {
  return fine.at(2 * coord(0) + (child & 1), 2 * coord(1) + (child >> 1 & 1), 2 * coord(2) + (child >> 2));
}

Expr restricted(const Field& fine) {
  Expr sum = child_in(fine, 0);
  for (int child = 1; child < 8; ++child) sum = sum + child_in(fine, child);
  return sum / 8;
}

/// Runs over the coarse cells, so that their values are read as whole vectors.
Statement correct(const Field& u, const Field& correction, const Extents& coarse) {
  std::vector<Assignment> children;
  for (int child = 0; child < 8; ++child) {
    Expr value = correction();
    for (int axis = 0; axis < 3; ++axis) {
      Index toward{0, 0, 0};
      toward[axis] = 2 * (child >> axis & 1) - 1;
      value = 0.75 * value + 0.25 * shift(value, toward);
    }
    children.push_back(child_in(u, child) += value);
  }
  return stage(children, {.name = "correct " + u.name(), .box = Box{{0, 0, 0}, coarse}});
}

Program v_cycle(const Field& u, const Field& f, const std::vector<Extents>& shapes, std::size_t level = 0) {
  const double h = 1 << level;
  if (level + 1 == shapes.size()) return {smooth(u, f, h, coarsest_sweeps)};
  const Extents& coarse = shapes[level + 1];
  const Field residual = Field::temporary("residual " + std::to_string(level), 3, {.shape = shapes[level]});
  const Field correction("correction " + std::to_string(level + 1), 3, {.shape = coarse});
  const Field defect("defect " + std::to_string(level + 1), 3, {.shape = coarse});
  return {
      smooth(u, f, h, smoothing_sweeps),
      walls(u),
      residual() = f() + laplacian(u(), 3, {.spacing = h}),
      stage({defect() = restricted(residual), correction() = 0}),
      v_cycle(correction, defect, shapes, level + 1),
      walls(correction),
      correct(u, correction, coarse),
      smooth(u, f, h, smoothing_sweeps),
  };
}

}  // namespace

Application<double> application(const Settings& settings) {
  const Extents shape = settings.shape(Extents(3, settings.device.is_host() ? 256 : 512));
  return {.name = "multigrid",
          .shape = shape,
          .steps = settings.steps.value_or(4),
          .make_problem = make_problem,
          .results = {"u"},
          .tolerance = 1e-10,
          .program = v_cycle(Field("u", 3), Field("f", 3), level_shapes(shape)),
          .plain = plain_step};
}

}  // namespace weft::bench::applications::multigrid
