// Euler's equations in f64: WENO5 on the primitives, Rusanov's flux, and three Runge-Kutta stages whose step comes from
// a reduction. A blast has outflow along x, is periodic along y, and has walls along z.
#pragma once

#include "tools/bench/applications/weno_rk3/cells.hpp"
#include "tools/bench/applications/workspace.hpp"

namespace weft::bench::applications::weno_rk3 {

Problem<double> make_problem(const Extents& shape, int steps);
Stepper plain_step(Workspace<double>& space);

}  // namespace weft::bench::applications::weno_rk3
