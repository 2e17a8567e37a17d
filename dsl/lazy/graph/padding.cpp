#include "weft/dsl/lazy/graph/padding.hpp"

#include <algorithm>

#include "weft/ir/access/boxes.hpp"

namespace weft::detail::graph {
namespace {

constexpr std::int64_t most_ghost_layers = 16;

/// Gives the rule to each face beyond which the view reads.
std::optional<Padding> with_borders(const Graph& graph, const Vertex& node, Padding padding, Border rule) {
  const Index& inner = graph[padding.operands[0]].shape;
  for (int axis = 0; axis < node.rank(); ++axis) {
    const std::int64_t lower = padding.view.shift[axis];
    const std::int64_t upper = node.shape[axis] - inner[axis] - lower;
    const std::int64_t width = std::max(lower, upper);
    if (width <= 0) continue;
    if (width > most_ghost_layers || 2 * (width + 1) > inner[axis]) return std::nullopt;
    padding.width = std::max(padding.width, width);
    for (const int side : {0, 1}) {
      rule.face = 2 * axis + side;
      if ((side == 0 ? lower : upper) > 0 || rule.wraps()) padding.borders.push_back(rule);
    }
  }
  return padding;
}

std::optional<Padding> extension_of(const Graph& graph, const Vertex& node, const Extend& extend) {
  Padding padding{{extend.shift}, node.operands};
  for (int axis = 0; axis < node.rank(); ++axis) {
    const std::int64_t extent = graph[node.operands[0]].shape[axis];
    std::int64_t& shift = padding.view.shift[axis];
    // A roll goes the shorter way round.
    if (node.shape[axis] == extent && 2 * std::abs(shift) > extent) shift -= shift > 0 ? extent : -extent;
  }
  return with_borders(graph, node, std::move(padding), {.mode = extend.mode});
}

/// One number all around another tensor.
std::optional<Padding> surrounding_of(const Graph& graph, const Vertex& node, const Assemble& assemble) {
  int value = node.operands[0];
  while (graph[value].as<Window>() != nullptr) value = graph[value].operands[0];
  if (!is_plain_number(graph, value) || !assemble.pieces[1].is_dense()) return std::nullopt;
  return with_borders(graph, node, {{assemble.pieces[1].starts}, {node.operands[1]}},
                      {.kind = Border::Kind::number, .source = value});
}

/// Whether the layers are those that lie one period away in the bulk.
bool repeats_bulk(const Graph& graph, const Padding& padding, std::size_t layer, int axis) {
  const Vertex& piece = graph[padding.operands[layer + 1]];
  const auto* window = piece.as<Window>();
  if (window == nullptr || piece.operands[0] != padding.operands[0]) return false;
  const std::int64_t period = graph[padding.operands[0]].shape[axis];
  const std::int64_t start = padding.view.layers[layer].starts[axis] - padding.view.shift[axis];
  return offset_of(*window, piece.shape) == on_axis(piece.rank(), axis, start + (start < 0 ? period : -period));
}

/// Thin pieces at the ends of a large one.
std::optional<Padding> ends_of(const Graph& graph, const Vertex& node, const Assemble& assemble, int id) {
  const auto bulk =
      std::ranges::max_element(node.operands, {}, [&](int piece) { return graph[piece].shape.product(); });
  const auto position = static_cast<std::size_t>(bulk - node.operands.begin());
  Padding padding{{assemble.pieces[position].starts}, {*bulk}};
  for (std::size_t piece = 0; piece < node.operands.size(); ++piece) {
    if (piece == position) continue;
    padding.operands.push_back(node.operands[piece]);
    padding.view.layers.push_back(assemble.pieces[piece]);
  }
  const auto axis = static_cast<int>(std::ranges::mismatch(node.shape, graph[*bulk].shape).in1 - node.shape.begin());
  bool wraps = true;
  for (std::size_t layer = 0; layer < padding.view.layers.size(); ++layer)
    wraps = wraps && repeats_bulk(graph, padding, layer, axis);
  if (wraps) return with_borders(graph, node, {{padding.view.shift}, {*bulk}}, {.mode = PadMode::Wrap});
  return with_borders(graph, node, std::move(padding), {.kind = Border::Kind::layers, .source = id});
}

}  // namespace

std::optional<Padding> as_padding(const Graph& graph, const Vertex& node, int id) {
  if (const auto* extend = node.as<Extend>()) return extension_of(graph, node, *extend);
  const auto* assemble = node.as<Assemble>();
  if (assemble == nullptr) return std::nullopt;
  return assemble->disjoint ? ends_of(graph, node, *assemble, id) : surrounding_of(graph, node, *assemble);
}

}  // namespace weft::detail::graph
