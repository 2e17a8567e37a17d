// Shallow water over a bump, in f64: Rusanov's flux and four Runge-Kutta stages, with walls along x, and periodic
// along y.
#pragma once

#include "tools/bench/applications/shallow_water/cells.hpp"
#include "tools/bench/applications/workspace.hpp"

namespace weft::bench::applications::shallow_water {

Problem<double> make_problem(const Extents& shape, int steps);
Stepper plain_step(Workspace<double>& space);

}  // namespace weft::bench::applications::shallow_water
