// Lesson 2: your own arrays, and Eigen. A kernel works on the memory that your program already has, in any layout, and
// the same kernel serves them all.
#include <weft/eigen.hpp>
#include <weft/weft.hpp>

#include <numeric>
#include <vector>

#include "checks.hpp"

using namespace weft;

int main() {
  Checks checks;

  const Target target = default_device().target();
  const Field in("in", 2), out("out", 2);
  const Kernel slope = compile(create_kernel({out() = (in(1, 0) - in(-1, 0)) / 2}, {.target = target}));

  // A View describes memory and does not own it. Here it is 6 rows of 5, as in C: element (i, j) is values[5 * i + j].
  std::vector<double> values(30), slopes(30, -1);
  std::iota(values.begin(), values.end(), 0);
  const View values_view(values.data(), {6, 5}, {.order = Order::C});
  slope({{in, values_view}, {out, View(slopes.data(), {6, 5}, {.order = Order::C})}});
  checks.that("a C array grows by 5 along axis 0", slopes[5 * 2 + 3] == 5);

  // Neither argument has declared ghosts, so the kernel has left out as many layers as it reaches.
  checks.that("the outer layer is untouched", slopes.front() == -1 && slopes.back() == -1);

  // If the outer layer is your ghosts, say so. The shape is then the interior, and the output needs no such layer.
  // Eigen's matrices need no View, and neither do blocks of them. Axis 0 is the row.
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(8, 8);
  slope({{in, View(values.data(), {4, 3}, {.strides = {5, 1}, .ghost = 1})}, {out, matrix.block(2, 2, 4, 3)}});
  checks.that("the block is filled, and nothing else", matrix(2, 2) == 5 && matrix.sum() == 5 * 4 * 3);

  // A call checks its arguments before it writes anything.
  try {
    slope({{in, matrix}, {out, matrix}});
    checks.that("one matrix cannot be both input and output", false);
  } catch (const Error& error) {
    std::printf("Refused, as it should be: %s\n", error.what());
  }

  // A GPU copies a View of host memory in every call. Borrow the memory instead, and it is copied when it must be.
  const Field x("x", 1);
  const Kernel twice = compile(create_kernel({x() = 2 * x()}, {.target = target}));
  {
    const Array borrowed = Array::borrow(View(values));
    for (int i = 0; i < 10; ++i) twice({{x, borrowed}});
  }
  checks.that("the vector is up to date once the loan has ended", values[3] == 3 * 1024);

  // Eigen also does the algebra within a cell, on matrices of formulas. This solves a 2 x 2 system in each.
  const Field b("b", 1, {.components = {2}});
  Eigen::Matrix<Expr, 2, 2> system;
  system << x(), 1.0, -1.0, x();
  const Kernel solve = compile(create_kernel(assign(b(), system.inverse() * as_matrix<2>(b())), {.target = target}));

  std::vector<double> diagonal{1, 2}, pairs{3, 1, 10, 5};  // the components of a cell lie side by side
  solve({{x, diagonal}, {b, View(pairs.data(), {2}, {.order = Order::C, .components = {2}})}});
  checks.below("error of the solutions",
               std::hypot(pairs[0] - 1, pairs[1] - 2) + std::hypot(pairs[2] - 3, pairs[3] - 4), 1e-14);
  return checks.verdict();
}
