#pragma once

#include <vector>

#include "weft/dsl/lazy/graph/find_storage.hpp"
#include "weft/ir/program/grid.hpp"

namespace weft::detail::graph {

/// A graph with all that is settled before the planner sees it.
struct LoweredGraph {
  Graph graph;
  std::vector<int> ids{};  ///< of the nodes that the graph had before
  std::vector<Storage> storage{};
  std::vector<int> stage_ends{};  ///< the last node that each is computed with
  std::vector<int> homes{};       ///< see find_homes.hpp
  TagSet lasting_tags{};          ///< for the fields of inputs and outputs
};

/// The graph of an eager context is one operation, which has nothing to share a tile with.
LoweredGraph lower_graph(Graph graph, const Grid& grid, bool is_eager = false);

/// Whether the graph calls a kernel, which takes any ghosts of its arrays for data.
bool needs_bare_arrays(const Graph& graph);

}  // namespace weft::detail::graph
