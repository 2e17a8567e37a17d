#pragma once

#include "weft/sim/simulation.hpp"

namespace weft::detail {

/// The axis order in which kernels find most bytes of the user's arrays, among those that span all axes of the grid.
/// Weft's arrays take it too, since a kernel whose arrays disagree must gather.
Index given_axis_order(const SimulationOptions& options, int rank);

}  // namespace weft::detail
