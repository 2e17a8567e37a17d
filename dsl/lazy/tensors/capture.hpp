#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "weft/dsl/lazy/graph/graph.hpp"
#include "weft/dsl/lazy/tensors/tensor.hpp"

namespace weft::detail {

/// A graph, and the tensors that its Given and Number nodes stand for, by their positions.
struct Capture {
  graph::Graph graph;
  std::vector<Tensor> arrays{};
  std::vector<Tensor> numbers{};
  std::unordered_map<const TensorNode*, int> ids{};  ///< while the tensors live
};

enum class KnownNumbers : std::uint8_t { parameters, constants };

/// The graph behind the tensors. Nodes that differ in their tags alone become one, which has all those tags.
Capture capture(std::span<const Tensor> outputs, KnownNumbers numbers);

/// Calls `enter` once for each node under the roots, and goes on below those for which it returns true. Returns these,
/// operands before their users and left before right.
std::vector<Tensor> tensors_in_order(std::span<const Tensor> roots, const std::function<bool(const Tensor&)>& enter);

}  // namespace weft::detail
