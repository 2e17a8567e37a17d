#pragma once

#include <vector>

#include "weft/dsl/lazy/graph/graph.hpp"

namespace weft::detail::graph {

/// For each node, whether it has an array. The others are computed wherever they are read.
std::vector<bool> choose_stored(const Graph& graph);

/// Whether a Bounded node's operand is known before the run, and is checked then.
bool is_checked_ahead(const Graph& graph, int id);

}  // namespace weft::detail::graph
