// Poisson's equation on the unit square, with u = 0 on the edges, solved in two ways: by multigrid, and by Eigen's
// conjugate gradients with a stencil for the matrix. Both must converge at second order, and multigrid must need no
// more cycles on a fine grid than on a coarse one.
#include <weft/io.hpp>
#include <weft/matrix_free.hpp>
#include <weft/weft.hpp>

#include <cmath>
#include <cstdio>
#include <numbers>

#include "../checks.hpp"
#include "command_line.hpp"
#include "multigrid.hpp"

using namespace weft;
using std::numbers::pi;

namespace {

// We choose the solution, and let Weft differentiate it to get the right-hand side.
Statement pose_problem(const Field& exact, const Field& f, int n) {
  const Symbol x("x"), y("y");
  const Expr solution = exp(x - y) * sin(3 * pi * x * x) * sin(2 * pi * y);
  return stage({
      let(x, (coord(0) + 0.5) / n),
      let(y, (coord(1) + 0.5) / n),
      exact() = solution,
      f() = -diff(diff(solution, x), x) - diff(diff(solution, y), y),
  });
}

struct Solve {
  double error;
  int iterations;
};

Solve by_multigrid(int n, const CommandLine& command) {
  const Field u("u", 2), f("f", 2), exact("exact", 2);
  const Symbol cycles("cycles", i32);
  const Program solve{pose_problem(exact, f, n), multigrid({u, f, n, 1.0 / n, Dirichlet{0}}, 1e-6, cycles)};

  Simulation simulation(solve, Grid({n, n}), {.device = default_device()});
  if (n == command.cells) command.show_plan(simulation);
  simulation.run();
  if (n == command.cells) io::save_png("poisson.png", simulation, u);
  return {simulation.max(abs(u() - exact())), simulation.get<int>(cycles)};
}

Solve by_conjugate_gradients(int n) {
  const Field u("u", 2), f("f", 2), exact("exact", 2);
  Eigen::MatrixXd right(n, n), expected(n, n);
  Simulation({pose_problem(exact, f, n)}, Grid({n, n}),
             {.arrays = {{f, Array::borrow(View(right))}, {exact, Array::borrow(View(expected))}}})
      .run();

  // To Eigen, a step of this Program is the product of a matrix with a vector.
  Simulation product({fill_ghosts(u, Dirichlet{0}), f() = -laplacian(u(), 2, {.spacing = 1.0 / n})}, Grid({n, n}),
                     {.device = default_device()});
  const MatrixFree<> matrix(product, u, f);
  Eigen::ConjugateGradient<MatrixFree<>, Eigen::Lower | Eigen::Upper, Eigen::IdentityPreconditioner> solver(matrix);
  solver.setTolerance(1e-8);
  const Eigen::VectorXd solution = solver.solve(right.reshaped());
  return {(solution - expected.reshaped()).cwiseAbs().maxCoeff<Eigen::PropagateNaN>(),
          static_cast<int>(solver.iterations())};
}

double order_between(const Solve& coarse, const Solve& fine, double refinement) {
  return std::log(coarse.error / fine.error) / std::log(refinement);
}

}  // namespace

int main(int argc, char** argv) {
  const CommandLine command =
      read_command_line(argc, argv, {.usual = 512, .least = 128, .most = 4096, .powers_of_two = true});
  const auto shown = [](const char* method, int n, const Solve& solve) {
    std::printf("%-20s %4d x %-4d  error %.3e  %3d iterations\n", method, n, n, solve.error, solve.iterations);
    return solve;
  };
  const Solve cg_coarse = shown("conjugate gradients", 32, by_conjugate_gradients(32));
  const Solve cg_fine = shown("conjugate gradients", 64, by_conjugate_gradients(64));
  const Solve coarse = shown("multigrid", 64, by_multigrid(64, command));
  const Solve fine = shown("multigrid", command.cells, by_multigrid(command.cells, command));

  Checks checks;
  checks.below("conjugate gradients, |order - 2|", std::abs(order_between(cg_coarse, cg_fine, 2) - 2), 0.1);
  checks.below("multigrid, |order - 2|", std::abs(order_between(coarse, fine, command.cells / 64.0) - 2), 0.1);
  checks.below("difference of the two methods' errors", std::abs(cg_fine.error - coarse.error), 1e-6);
  checks.that("the finer grid takes no more cycles", fine.iterations <= coarse.iterations);
  return checks.verdict();
}
