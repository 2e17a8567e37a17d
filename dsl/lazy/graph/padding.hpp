#pragma once

#include <optional>
#include <vector>

#include "weft/dsl/lazy/graph/graph.hpp"

namespace weft::detail::graph {

/// A node as one of its operands with a few layers around it.
struct Padding {
  Padded view{};
  std::vector<int> operands{};  ///< that one, and then the view's layers
  std::vector<Border> borders{};
  std::int64_t width = 0;  ///< on the face that has most
};

/// `id` is the number that the node will have.
std::optional<Padding> as_padding(const Graph& graph, const Vertex& node, int id);

}  // namespace weft::detail::graph
