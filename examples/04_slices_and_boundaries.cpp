// Lesson 4: slices and boundaries. A plate is hot on the left, cold on the right and insulated above and below. We find
// its steady temperature with kernels that each run on a part of the grid.
#include <weft/weft.hpp>

#include <cmath>
#include <vector>

#include "checks.hpp"

using namespace weft;

int main() {
  constexpr int n = 32;
  const Target target = default_device().target();
  const Field u("u", 2);
  const Array plate({n, n}, {.ghost = 1});

  // A slice means what it does in NumPy, counted in the interior. This binds a kernel to the plate once, for many
  // calls.
  const auto on = [&](const std::vector<Slice>& slice, const Assignment& assignment) {
    return compile(create_kernel(assignment, {.target = target, .iteration_slice = slice})).bind({{u, plate}});
  };

  // A boundary condition is a kernel on one layer, which writes the ghosts next to it. The wall lies half way to them.
  const std::vector<BoundKernel> boundaries{
      on({Slice::at(0)}, u(-1, 0) = 2 * 100 - u()),  // [0, :], at 100 degrees
      on({Slice::at(-1)}, u(1, 0) = -u()),           // [-1, :], at 0 degrees
      on({Slice{}, Slice::at(0)}, u(0, -1) = u()),   // [:, 0], insulated
      on({Slice{}, Slice::at(-1)}, u(0, 1) = u()),   // [:, -1], insulated
  };

  // Over all cells, this update in place would be a race. On the red or the black squares of a chessboard it is none.
  const Assignment relax = u() += 1.8 * laplacian(u(), 2) / 4;
  const BoundKernel red = on({{.start = coord(1) % 2, .step = 2}}, relax);
  const BoundKernel black = on({{.start = (coord(1) + 1) % 2, .step = 2}}, relax);

  for (int sweep = 0; sweep < 1000; ++sweep) {
    for (const BoundKernel& boundary : boundaries) boundary();
    red();
    black();
  }

  Checks checks;
  const Symbol error("error");
  const Expr straight_line = 100 * (1 - (coord(0) + 0.5) / n);
  const Kernel compare = compile(create_kernel(set_max(error, abs(u() - straight_line)), {.target = target}));
  checks.below("distance from the straight line", compare({{u, plate}}).get<double>(error), 1e-9);

  // For a shape that is no slice, list its cells. `cells_where` lists those of a mask, here a disc.
  const Field inside("inside", 2, {.dtype = boolean}), cells = Field::index_list("cells", 2);
  const Array mask({n, n}, {.dtype = boolean});
  compile(create_kernel(inside() = hypot(coord(0) - 15.5, coord(1) - 15.5) < 8, {.target = target}))({{inside, mask}});
  const Array disc = cells_where(mask);

  const Symbol total("total");
  const Kernel add_up = compile(create_kernel(set_sum(total, u()), {.target = target, .index_field = cells}));
  const double mean = add_up({{u, plate}, {cells, disc}}).get<double>(total) / disc.shape()[0];
  checks.below("distance of the disc's mean from 50 degrees", std::abs(mean - 50), 1e-9);
  return checks.verdict();
}
