// Gathers nodes that share their work into one stage, as a Program would have them, so that the planner weighs
// them together. What only they read, and in one cell, needs no temporary.
//
//   s = max(a(), a(1))                      stage({f() = s * u(),
//   f = s * u                 becomes              g() = s * v()})
//   g = s * v
#pragma once

#include <vector>

#include "weft/dsl/lazy/graph/lower_graph.hpp"

namespace weft::detail::graph {

/// Sets `stage_ends`, and renumbers the nodes so that those of a stage follow each other.
void group_stages(LoweredGraph& lowered);

}  // namespace weft::detail::graph
