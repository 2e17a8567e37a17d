#pragma once

#include "weft/sim/simulation.hpp"

namespace weft::detail {

/// Throws if the options contradict each other, the grid or the plan.
void check_options(const SimulationOptions& options, const Grid& grid);
void check_options(const SimulationOptions& options, const Plan& plan);

}  // namespace weft::detail
