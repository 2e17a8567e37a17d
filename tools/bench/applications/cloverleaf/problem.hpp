// CloverLeaf's scheme in f64: Euler's equations on a staggered grid, by a Lagrangian predictor-corrector step and a
// remap along each axis in turn. Density and energy lie in cells, velocities on nodes, and fluxes on faces. The mesh is
// uniform, so widths, areas and volumes are numbers here, where the original keeps arrays of them.
#pragma once

#include "tools/bench/applications/cloverleaf/cells.hpp"
#include "tools/bench/applications/workspace.hpp"

namespace weft::bench::applications::cloverleaf {

inline CellSize cell_size_in(const Extents& shape) { return {10.0 / shape[0], 10.0 / shape[1]}; }

/// In a square of side 10, dense and hot gas fills the cells that reach into [0, 5] x [0, 2].
Problem<double> make_problem(const Extents& shape, int steps);
Stepper plain_step(Workspace<double>& space);

}  // namespace weft::bench::applications::cloverleaf
