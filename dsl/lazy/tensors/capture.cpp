#include "weft/dsl/lazy/tensors/capture.hpp"

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "weft/dsl/lazy/tensors/tensor_node.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail {

std::vector<Tensor> tensors_in_order(std::span<const Tensor> roots, const std::function<bool(const Tensor&)>& enter) {
  std::vector<Tensor> order;
  std::unordered_set<const TensorNode*> seen;
  std::vector<std::pair<const Tensor*, std::size_t>> stack;  // each with its next operand
  const auto reach = [&](const Tensor& tensor) {
    if (!seen.insert(&tensor.node()).second || !enter(tensor)) return;
    if (std::ssize(seen) > limits::nodes) {
      fail("the graph is past the limit of ", limits::nodes,
           " nodes; 'evaluate' a part of it first, or 'compile' the step of a loop");
    }
    stack.emplace_back(&tensor, 0);
  };
  for (const Tensor& root : roots) {
    for (reach(root); !stack.empty();) {
      auto& [tensor, next] = stack.back();
      if (next < tensor->node().operands.size()) {
        reach(tensor->node().operands[next++]);
      } else {
        order.push_back(*tensor);
        stack.pop_back();
      }
    }
  }
  return order;
}

Capture capture(std::span<const Tensor> outputs, KnownNumbers numbers) {
  Capture result;
  std::vector<graph::Vertex>& vertices = result.graph.vertices;
  std::unordered_map<const TensorNode*, int>& ids = result.ids;
  std::unordered_map<const void*, int> array_positions;
  std::map<graph::Vertex, int> known;
  for (const Tensor& tensor : tensors_in_order(outputs, [](const Tensor&) { return true; })) {
    const TensorNode& node = tensor.node();
    graph::Vertex vertex{.dtype = node.dtype, .shape = node.shape, .action = node.action};
    for (const Tensor& operand : node.operands) vertex.operands.push_back(ids.at(&operand.node()));
    if (node.tag) {
      vertices[ids[&node] = vertex.operands[0]].tags.insert(*node.tag);
      continue;
    }
    if (node.is<graph::Given>()) {
      const void* identity = node.value ? static_cast<const void*>(node.value.get()) : &node;
      const auto [entry, is_new] = array_positions.try_emplace(identity, static_cast<int>(result.arrays.size()));
      if (is_new) result.arrays.push_back(tensor);
      vertex.action = graph::Given{entry->second};
    } else if (node.is_known_number() && numbers == KnownNumbers::constants) {
      vertex.action = graph::Constant{node.number.bits()};
    } else if (node.is<graph::Number>()) {
      // Not merged by value: a graph must stay the same when two of its numbers happen to be equal.
      vertex.action = graph::Number{static_cast<int>(result.numbers.size())};
      result.numbers.push_back(tensor);
    }
    const auto [entry, is_new] = known.try_emplace(vertex, result.graph.size());
    if (is_new) vertices.push_back(std::move(vertex));
    ids[&node] = entry->second;
  }
  for (const Tensor& output : outputs) result.graph.outputs.push_back(ids.at(&output.node()));
  return result;
}

}  // namespace weft::detail
