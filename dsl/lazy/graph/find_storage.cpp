#include "weft/dsl/lazy/graph/find_storage.hpp"

#include <algorithm>
#include <optional>

#include "weft/ir/core/storage_tags.hpp"

namespace weft::detail::graph {
namespace {

/// Where a node is read. Reads by one route are of one element in each cell of one formula.
struct Route {
  static constexpr int several = -1;
  int formula = several;
  int number = 0;

  friend bool operator==(const Route&, const Route&) = default;
};

/// Kernels compute a formula of numbers once. A stage for it would part the tiles of those around it.
constexpr std::size_t largest_free_number = 64;

/// Such nodes cost nothing, and leave the choice to their operands.
std::vector<bool> free_nodes(const Graph& graph) {
  std::vector<bool> is_free;
  std::vector<std::size_t> sizes;
  for (const Vertex& node : graph.vertices) {
    std::size_t size = 1;
    for (const int operand : node.operands) size += sizes[operand];
    const bool is_number = node.rank() == 0 && node.as<Apply>() != nullptr && size <= largest_free_number;
    is_free.push_back(is_number || node.operands.empty() || node.as<Window>() != nullptr ||
                      node.as<Padded>() != nullptr || node.as<Bounded>() != nullptr);
    sizes.push_back(is_number ? size : 1);
  }
  return is_free;
}

/// Whether the user picks one layer of a stack, or the like.
bool reads_one_piece(const Graph& graph, const Vertex& user, const Vertex& whole) {
  const auto* window = user.as<Window>();
  for (std::size_t piece = 0; window != nullptr && piece < whole.operands.size(); ++piece) {
    bool is_within = true;
    for (int k = 0; k < whole.rank(); ++k) {
      const std::int64_t first = window->starts[k] - whole.as<Assemble>()->pieces[piece].starts[k];
      const std::int64_t steps = window->steps[k] == 0 ? 0 : user.shape[static_cast<int>(window->axes[k])] - 1;
      const std::int64_t last = first + steps * window->steps[k];
      is_within =
          is_within && std::min(first, last) >= 0 && std::max(first, last) < graph[whole.operands[piece]].shape[k];
    }
    if (is_within) return true;
  }
  return false;
}

bool is_concatenation(const Vertex& node) { return node.as<Assemble>() != nullptr && node.as<Assemble>()->disjoint; }

std::vector<bool> required_arrays(const Graph& graph) {
  std::vector<bool> required(graph.size());
  for (const int id : graph.outputs) required[id] = true;
  for (int id = 0; id < graph.size(); ++id) {
    const Vertex& node = graph[id];
    if (asks_for_array(node)) required[id] = true;
    for (const int operand : node.operands) {
      // A reader of a concatenation would have to evaluate every piece that its element may fall in.
      const Vertex& source = graph[operand];
      if (node.as<KernelCall>() != nullptr ||
          (is_concatenation(source) && !source.tags.contains(tags::inlined) && !reads_one_piece(graph, node, source)))
        required[operand] = true;
    }
  }
  return required;
}

bool is_spread(const Vertex& node) { return spreads_its_terms(node) && !node.tags.contains(tags::inlined); }

/// Whether it reads each operand at multiples of one coordinate. Only then does the planner know how far into the
/// ghosts that reaches.
bool reads_affinely(const Vertex& node) {
  if (const auto* assemble = node.as<Assemble>()) return assemble->in_regions;
  if (const auto* contract = node.as<Contract>()) return is_spread(node) || contract->runs_over_terms;
  return node.as<Extend>() == nullptr && node.as<Reshape>() == nullptr && node.as<Gather>() == nullptr;
}

void store_before_computed_subscripts(const Graph& graph, std::vector<Storage>& storage) {
  std::vector<bool> reads_ghosts(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    reads_ghosts[id] = graph[id].as<Padded>() != nullptr;
    for (const int operand : graph[id].operands) {
      if (!reads_ghosts[operand] || storage[operand] != Storage::none) continue;
      reads_affinely(graph[id]) ? void(reads_ghosts[id] = true) : void(storage[operand] = Storage::weighed);
    }
  }
}

/// A running sum, as of Runge-Kutta stages, may be stored as it grows. Otherwise all its terms would last to its end.
void offer_partial_results(const Graph& graph, std::vector<Storage>& storage) {
  struct Inputs {
    int depth = 0;   ///< in arrays that were computed one from another
    int arrays = 0;  ///< that its formula reads in the cell itself, up to 2
    bool has_temporary = false;
  };
  std::vector<Inputs> inputs(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    const Vertex& node = graph[id];
    Inputs& own = inputs[id];
    for (const int operand : node.operands) own.depth = std::max(own.depth, inputs[operand].depth);
    for (const int operand : node.operands) {
      if (node.as<Apply>() == nullptr || node.rank() == 0 || graph[operand].shape != node.shape) continue;
      const Inputs& theirs = inputs[operand];
      if (storage[operand] == Storage::none && theirs.depth < own.depth && theirs.arrays > 1 && theirs.has_temporary)
        storage[operand] = Storage::weighed;
      const bool is_stored = storage[operand] != Storage::none;
      own.arrays = std::min(own.arrays + (is_stored ? 1 : theirs.arrays), 2);
      own.has_temporary =
          own.has_temporary || (is_stored ? storage[operand] == Storage::weighed : theirs.has_temporary);
    }
    if (storage[id] == Storage::required && !node.operands.empty()) ++own.depth;
  }
}

}  // namespace

bool asks_for_array(const Vertex& node) {
  const auto* assemble = node.as<Assemble>();
  const auto* contract = node.as<Contract>();
  return node.as<Given>() != nullptr || node.as<KernelResult>() != nullptr || node.as<Scan>() != nullptr ||
         node.as<Scatter>() != nullptr || (assemble != nullptr && assemble->in_regions) ||
         (contract != nullptr && contract->runs_over_terms && node.rank() > 0) ||
         (is_spread(node) && node.rank() > 0) || node.tags.contains(tags::stored) || name_tag_of(node);
}

std::vector<Storage> find_storage(const Graph& graph) {
  const std::vector<bool> required = required_arrays(graph);
  const std::vector<bool> is_free = free_nodes(graph);
  std::vector<Storage> storage(graph.size());
  std::vector<std::optional<Route>> routes(graph.size());
  std::vector<std::size_t> sizes(graph.size());  // of formulas
  int routes_made = 0;
  for (int id = graph.size() - 1; id >= 0; --id) {
    const Vertex& node = graph[id];
    Route route = routes[id].value_or(Route{});
    const bool has_choice = !is_free[id] && !is_concatenation(node) && node.as<KernelCall>() == nullptr;
    const bool is_cut = has_choice && route.formula != Route::several && sizes[route.formula] > largest_formula;
    if (!required[id] && is_spread(node)) {
      storage[id] = Storage::symbol;
    } else if (required[id] || (is_cut && !node.tags.contains(tags::inlined))) {
      storage[id] = Storage::required;
    } else if (has_choice && (is_cut || route.formula == Route::several || node.as<Contract>() != nullptr)) {
      storage[id] = Storage::weighed;
    }
    if (storage[id] != Storage::none) route = {id};
    if (route.formula != Route::several) sizes[route.formula] += formula_size(graph, node);
    if (node.as<Contract>() != nullptr || (node.as<Bounded>() != nullptr && !is_checked_ahead(graph, id))) route = {};
    for (const int operand : node.operands) {
      const Index& shape = graph[operand].shape;
      const bool continues = node.as<Extend>() != nullptr || node.as<Assemble>() != nullptr ||
                             node.as<Padded>() != nullptr || node.as<Scatter>() != nullptr;
      Route own = route;
      if (node.as<Padded>() != nullptr && operand != node.operands[0]) {
        own = {id, ++routes_made};  // a boundary computes it
      } else if (!continues && shape.product() < node.shape.product()) {
        own = {};
      } else if (node.as<Apply>() == nullptr && route.formula != Route::several) {
        own.number = ++routes_made;
      }
      routes[operand] = routes[operand].value_or(own) == own ? own : Route{};
    }
  }
  offer_partial_results(graph, storage);
  store_before_computed_subscripts(graph, storage);
  return storage;
}

std::size_t formula_size(const Graph& graph, const Vertex& node) {
  // A GPU's kernels have little room for parameters.
  const auto is_parameter = [&](int operand) { return graph[operand].as<Number>() != nullptr; };
  return 1 + 8 * std::ranges::count_if(node.operands, is_parameter);
}

bool spreads_its_terms(const Vertex& node) {
  constexpr std::int64_t fewest_spread_terms = 1024;
  const auto* contract = node.as<Contract>();
  if (contract == nullptr || contract->lengths.size() > limits::axes) return false;
  if (contract->runs_over_terms) return node.rank() == 0;
  return node.shape.product() <= most_roots && contract->lengths.product() >= fewest_spread_terms;
}

bool is_checked_ahead(const Graph& graph, int id) {
  const int operand = graph[id].operands[0];
  return (graph[operand].as<Given>() != nullptr || graph[operand].as<Number>() != nullptr) &&
         !graph.is_carried(operand);
}

}  // namespace weft::detail::graph
