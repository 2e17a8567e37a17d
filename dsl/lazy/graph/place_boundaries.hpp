// Turns pads, rolls and thin concatenations into ghost layers, and `with` into regions, as a Program would have them.
//
//   p = pad(u, 1, Wrap)                                fill_ghosts(u, Periodic{})
//   v = p[2:] - p[:-2]                   becomes       v() = u(1) - u(-1)
//
//   w = u.with(1:-1, v)                  becomes       w() = v(-1) in 1:n-1, and w() = u() at both ends
#pragma once

#include <vector>

#include "weft/dsl/lazy/graph/graph.hpp"

namespace weft::detail::graph {

/// Returns the new number of each node. Tensors of fewer cells keep their computed subscripts, which need no kernels
/// of their own.
std::vector<int> place_boundaries(Graph& graph, std::int64_t fewest_cells);

}  // namespace weft::detail::graph
