// Multigrid for -laplacian(u) = f on n by n cells of width h, where n is a power of two. The functions return Programs,
// which nest in others: the whole solve runs on the device.
#pragma once

#include <weft/weft.hpp>

#include <string>

struct PoissonProblem {
  weft::Field u, f;
  int n;
  double h;
  weft::Boundary boundary;  ///< homogeneous, as it also serves the corrections

  [[nodiscard]] weft::Expr residual() const { return f() + weft::laplacian(u(), 2, {.spacing = h}); }
};

/// Gauss-Seidel on the red cells and then on the black. Weft sees that the slice keeps readers and writers apart.
inline weft::Program smooth(const PoissonProblem& problem) {
  using namespace weft;
  const auto& [u, f, n, h, boundary] = problem;
  const auto relax = [&u = u, &f = f, h = h](int colour) {
    return stage(u() = (u(1, 0) + u(-1, 0) + u(0, 1) + u(0, -1) + h * h * f()) / 4,
                 {.iteration_slice = {{.start = (coord(1) + colour) % 2, .step = 2}}});
  };
  return {fill_ghosts(u, boundary), relax(0), fill_ghosts(u, boundary), relax(1)};
}

inline weft::Program v_cycle(const PoissonProblem& fine) {
  using namespace weft;
  if (fine.n <= 4) return {repeat(12, smooth(fine))};

  // A field with a shape of its own ignores the Simulation's grid.
  const int n = fine.n / 2;
  const Field correction("correction " + std::to_string(n), 2, {.shape = {n, n}});
  const Field defect("defect " + std::to_string(n), 2, {.shape = {n, n}});
  const Field residual = Field::temporary("residual " + std::to_string(fine.n), 2, {.shape = {fine.n, fine.n}});

  // A coarse cell takes the mean of its four children.
  const Expr x = coord(0), y = coord(1);
  const auto child = [&](int dx, int dy) { return residual.at(2 * x + dx, 2 * y + dy); };
  const Expr restricted = (child(0, 0) + child(1, 0) + child(0, 1) + child(1, 1)) / 4;

  // A child interpolates between its parent and the parent's three nearest neighbours. Looping over the parents gives
  // whole vectors of them, where `correction.at(x / 2, y / 2)` would fetch each one apart.
  const auto correct = [&](int dx, int dy) {
    const int i = 2 * dx - 1, j = 2 * dy - 1;
    return fine.u.at(2 * x + dx, 2 * y + dy) +=
           (9 * correction() + 3 * (correction(i, 0) + correction(0, j)) + correction(i, j)) / 16;
  };

  return {
      repeat(2, smooth(fine)),
      fill_ghosts(fine.u, fine.boundary),
      residual() = fine.residual(),
      stage({defect() = restricted, correction() = 0}),
      v_cycle({correction, defect, n, 2 * fine.h, fine.boundary}),
      fill_ghosts(correction, fine.boundary),
      stage({correct(0, 0), correct(1, 0), correct(0, 1), correct(1, 1)}, {.box = Box{{0, 0}, {n, n}}}),
      repeat(2, smooth(fine)),
  };
}

/// Improves `u` until no residual exceeds the tolerance, and leaves its ghosts filled. `cycles` counts the V-cycles.
inline weft::Program multigrid(const PoissonProblem& problem, double tolerance, const weft::Symbol& cycles) {
  using namespace weft;
  const Symbol largest("largest residual");
  return {
      set_scalar(cycles, 0),
      repeat_until(largest < tolerance, 30,
                   {
                       v_cycle(problem),
                       fill_ghosts(problem.u, problem.boundary),
                       set_max(largest, abs(problem.residual())),
                       set_scalar(cycles, cycles + 1),
                   }),
  };
}
