#include "weft/dsl/lazy/graph/distribution.hpp"

#include <algorithm>
#include <set>

#include "weft/ir/core/message.hpp"
#include "weft/plan/field_tags.hpp"

namespace weft::detail::graph {
namespace {

constexpr std::int64_t most_extra_layers = 32;

/// As large as a few layers of the grid.
bool is_thin(const Index& shape, const Grid& grid) {
  return shape.product() <= most_extra_layers * (grid.whole().cells() / std::ranges::min(grid.shape()));
}

/// Whether the operand's first axes are the node's.
bool keeps_cells(const Index& labels, const Vertex& node, const Grid& grid) {
  if (node.rank() < grid.rank()) return false;
  for (int axis = 0; axis < grid.rank(); ++axis) {
    if (labels[axis] != axis) return false;
  }
  return true;
}

/// Whether one pass over the cells of the first operand finds all the terms.
bool has_one_layout(const Contract& contract) {
  const Index& labels = contract.labels.front();
  return std::ranges::count(contract.labels, labels) == std::ssize(contract.labels) &&
         std::ssize(std::set(labels.begin(), labels.end())) == labels.size();
}

/// Whether it joins terms along axes of the grid.
bool reduces_across(const Graph& graph, const Vertex& node, const Grid& grid) {
  const auto* contract = node.as<Contract>();
  for (std::size_t k = 0; contract != nullptr && k < node.operands.size(); ++k) {
    if (is_split(graph[node.operands[k]].shape, grid) && !keeps_cells(contract->labels[k], node, grid)) return true;
  }
  return false;
}

/// What users call the operation, if it cannot be distributed.
std::string_view refused_operation(const Graph& graph, const Vertex& node, const Grid& grid) {
  const auto is_shared = [&](int operand) { return is_split(graph[operand].shape, grid); };
  if (std::ranges::none_of(node.operands, is_shared) || node.tags.contains(held_whole)) return {};
  if (node.as<Reshape>() != nullptr) return "'reshape', or 'roll' or 'cumsum' with no axis,";
  if (node.as<KernelCall>() != nullptr) return "'apply_kernel'";
  if (node.as<Scatter>() != nullptr) return "'with' or 'with_added' at a tensor of indices";
  if (const auto* gather = node.as<Gather>(); gather != nullptr && is_shared(node.operands[0]) &&
                                              std::min<std::int64_t>(gather->axes[0], gather->position) < grid.rank())
    return "indexing with a tensor";
  if (reduces_across(graph, node, grid) && !has_one_layout(*node.as<Contract>())) return "'einsum' or 'matmul'";
  if (is_split(node.shape, grid) || is_thin(node.shape, grid)) return {};
  if (node.as<Assemble>() != nullptr) return "'concatenate', 'stack' or 'pad'";
  if (node.as<Extend>() != nullptr) return "'pad'";
  if (node.as<Contract>() != nullptr) return "a reduction, 'einsum' or 'matmul'";
  return "a slice, 'stack', 'transpose' or broadcast";
}

}  // namespace

bool is_split(const Index& shape, const Grid& grid) {
  if (grid.sharing() == nullptr || shape.size() < grid.rank() || shape.product() == 0) return false;
  for (int axis = 0; axis < grid.rank(); ++axis) {
    const std::int64_t cells = grid.shape()[axis];
    if (std::abs(shape[axis] - cells) > most_extra_layers || 2 * shape[axis] < cells) return false;
  }
  return true;
}

Box part_of(const Index& shape, const Grid& grid) {
  Box part = cells_of(shape);
  for (int axis = 0; is_split(shape, grid) && axis < grid.rank(); ++axis) {
    // The outer ranks take what lies beyond the grid.
    const bool is_last = grid.part().upper[axis] == grid.whole().upper[axis];
    part.lower[axis] = grid.part().lower[axis];
    part.upper[axis] =
        std::max(part.lower[axis], is_last ? shape[axis] : std::min(shape[axis], grid.part().upper[axis]));
  }
  return part;
}

void check_distributable(const Graph& graph, const Grid& grid) {
  for (const Vertex& node : graph.vertices) {
    const std::string_view operation = refused_operation(graph, node, grid);
    if (operation.empty()) continue;
    const auto shared = std::ranges::find_if(node.operands, [&](int id) { return is_split(graph[id].shape, grid); });
    fail(operation, " cannot be distributed here: it takes a tensor of shape ", graph[*shared].shape,
         ", which is split like the grid ", grid.shape(), ", and gives one of shape ", node.shape,
         "; keep the grid's axes first, or freeze the tensor and go on in a context with no 'grid'");
  }
}

void mark_cuts(Graph& graph, const Grid& grid) {
  const std::set<int> outputs(graph.outputs.begin(), graph.outputs.end());
  for (int id = 0; grid.sharing() != nullptr && id < graph.size(); ++id) {
    Vertex& node = graph.vertices[id];
    if (reduces_across(graph, node, grid)) std::get<Contract>(node.action).runs_over_terms = true;
    if (node.tags.contains(held_whole)) continue;
    if (is_split(node.shape, grid)) {
      node.tags.insert(cut_like_the_grid);
    } else if (node.as<Given>() != nullptr || outputs.contains(id)) {
      node.tags.insert(held_whole);
    }
  }
}

}  // namespace weft::detail::graph
