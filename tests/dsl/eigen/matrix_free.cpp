#include "weft/matrix_free.hpp"

#include <numbers>

#include "tests/support/kernels.hpp"

namespace weft::test {
namespace {

constexpr int solver_nx = 12, solver_ny = 9;

/// An eigenvector of the five-point Laplacian with zeros on the first ghosts, plus a second one.
struct PoissonCase {
  Eigen::VectorXd right{solver_nx * solver_ny}, exact{solver_nx * solver_ny};

  PoissonCase() {
    right.setZero();
    exact.setZero();
    for (const int mode : {1, 3}) {
      const double kx = mode * std::numbers::pi / (solver_nx + 1), ky = std::numbers::pi / (solver_ny + 1);
      for (int i = 0; i < right.size(); ++i) {
        const int x = i % solver_nx, y = i / solver_nx;
        right[i] += std::sin(kx * (x + 1)) * std::sin(ky * (y + 1));
        exact[i] += std::sin(kx * (x + 1)) * std::sin(ky * (y + 1)) / (4 - 2 * std::cos(kx) - 2 * std::cos(ky));
      }
    }
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(device_matrix_free)

BOOST_AUTO_TEST_CASE(eigen_solves_with_a_program_or_a_kernel) {
  const Field x("x", 2), y("y", 2);
  const Assignment laplacian = y() = 4 * x() - x(1, 0) - x(-1, 0) - x(0, 1) - x(0, -1);
  const PoissonCase poisson;

  Simulation sim({fill_ghosts(x, Dirichlet{0, Wall::OnGhost}), laplacian}, Grid({solver_nx, solver_ny}),
                 {.device = default_device()});
  const MatrixFree<> of_program(sim, x, y);
  const Eigen::ConjugateGradient<MatrixFree<>, Eigen::Lower | Eigen::Upper, Eigen::IdentityPreconditioner> cg(
      of_program);
  BOOST_TEST((cg.solve(poisson.right) - poisson.exact).norm() < 1e-10);
  BOOST_TEST(sim.step() == 0);

  const MatrixFree<> of_kernel(build({laplacian}), x, y,
                               {{x, Array({solver_nx, solver_ny}, {.ghost = 1})}, {y, Array({solver_nx, solver_ny})}});
  const Eigen::BiCGSTAB<MatrixFree<>, Eigen::IdentityPreconditioner> bicg(of_kernel);
  BOOST_TEST((bicg.solve(poisson.right) - poisson.exact).norm() < 1e-10);

  WEFT_CHECK_REFUSED("vectors of 108 elements", of_kernel * Eigen::VectorXd::Zero(5));
  WEFT_CHECK_REFUSED("'x' holds f64", MatrixFree<float>(sim, x, y));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
