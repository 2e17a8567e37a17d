#include "weft/dsl/lazy/graph/lower_graph.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "weft/dsl/lazy/graph/distribution.hpp"
#include "weft/dsl/lazy/graph/find_homes.hpp"
#include "weft/dsl/lazy/graph/group_stages.hpp"
#include "weft/dsl/lazy/graph/place_boundaries.hpp"

namespace weft::detail::graph {
namespace {

/// Each boundary and region costs a kernel, which only many cells pay for.
constexpr std::int64_t fewest_bordered_cells = 4096;

/// The state of a loop trades arrays with its results, so each of those needs one that is its alone.
void separate_carried_arrays(Graph& graph) {
  std::set<int> taken;
  for (Carry& carry : graph.carried) {
    if (graph[carry.to].as<Given>() == nullptr) continue;
    const bool is_constant = graph[carry.from].as<Given>() != nullptr && !graph.is_carried(carry.from);
    if (is_constant || !taken.insert(carry.from).second) carry.from = graph.add_copy(carry.from);
    graph.outputs.push_back(carry.from);
  }
}

}  // namespace

bool needs_bare_arrays(const Graph& graph) {
  return std::ranges::any_of(graph.vertices, [](const Vertex& node) { return node.as<KernelCall>() != nullptr; });
}

LoweredGraph lower_graph(Graph graph, const Grid& grid, bool is_eager) {
  check_distributable(graph, grid);
  separate_carried_arrays(graph);
  // Among ranks, only ghosts keep a roll from fetching a whole axis.
  const bool is_shared = grid.sharing() != nullptr;
  const bool has_boundaries = !needs_bare_arrays(graph) && (is_shared || !is_eager);
  const std::int64_t fewest_cells = !has_boundaries ? std::numeric_limits<std::int64_t>::max()
                                    : is_shared     ? 0
                                                    : fewest_bordered_cells;
  LoweredGraph lowered{.graph = std::move(graph)};
  lowered.ids = place_boundaries(lowered.graph, fewest_cells);
  mark_cuts(lowered.graph, grid);
  lowered.storage = find_storage(lowered.graph);
  group_stages(lowered);
  lowered.homes = find_homes(lowered.graph, lowered.storage);
  return lowered;
}

}  // namespace weft::detail::graph
