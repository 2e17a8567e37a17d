#include "weft/dsl/lazy/graph/place_boundaries.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "weft/dsl/lazy/graph/find_storage.hpp"
#include "weft/dsl/lazy/graph/padding.hpp"
#include "weft/ir/core/storage_tags.hpp"

namespace weft::detail::graph {
namespace {

/// A formula that is larger is stored before it is padded.
constexpr std::size_t most_padded_nodes = 500;

bool can_take(const Vertex& node, const std::vector<Border>& borders) {
  return std::ranges::none_of(borders, [&](const Border& wanted) {
    const auto known = std::ranges::find(node.borders, wanted.face, &Border::face);
    return known != node.borders.end() && *known != wanted;
  });
}

class BoundaryPlacement {
 public:
  BoundaryPlacement(Graph& graph, std::int64_t fewest_cells) : graph_(graph), fewest_cells_(fewest_cells) {}

  std::vector<int> run() {
    const std::set<int> outputs(graph_.outputs.begin(), graph_.outputs.end());
    std::vector<int> ids;
    for (Vertex& node : std::exchange(graph_.vertices, {})) {
      for (int& operand : node.operands) operand = ids[operand];
      if (node.shape.product() >= fewest_cells_ && !pad(node)) cut_into_regions(node);
      if (outputs.contains(static_cast<int>(ids.size()))) outputs_.insert(graph_.size());
      ids.push_back(graph_.size());
      graph_.vertices.push_back(std::move(node));
    }
    graph_.renumber_roots(ids);
    return ids;
  }

 private:
  [[nodiscard]] bool has_array(int id) const { return outputs_.contains(id) || asks_for_array(graph_[id]); }

  static void cut_into_regions(Vertex& node) {
    auto* assemble = std::get_if<Assemble>(&node.action);
    if (assemble != nullptr && !assemble->disjoint && !node.tags.contains(tags::inlined))
      assemble->in_regions = std::ranges::all_of(assemble->pieces, &Piece::is_dense);
  }

  bool pad(Vertex& node) {
    std::optional<Padding> padding = as_padding(graph_, node, graph_.size());
    if (!padding) return false;
    int& inner = padding->operands[0];
    std::optional<std::set<int>> takers = takers_within(inner, *padding);
    if (!takers) {
      const bool has_layers = !padding->view.layers.empty();
      if ((has_layers ? node : graph_[inner]).tags.contains(tags::inlined)) return false;
      inner = array_for(inner, padding->borders);
      takers = std::set{inner};
      for (Border& border : padding->borders) border.source = has_layers ? graph_.size() : border.source;
    }
    for (const int taker : *takers) {
      std::vector<Border>& borders = graph_.vertices[taker].borders;
      for (const Border& border : padding->borders) {
        if (std::ranges::count(borders, border) == 0) borders.push_back(border);
      }
    }
    node.action = padding->view;
    node.operands = padding->operands;
    return true;
  }

  /// The node itself, or a copy of it if its faces have other rules.
  int array_for(int id, const std::vector<Border>& borders) {
    std::vector<int>& arrays = copies_.try_emplace(id, std::vector{id}).first->second;
    auto free = std::ranges::find_if(arrays, [&](int array) { return can_take(graph_[array], borders); });
    if (free == arrays.end()) free = arrays.insert(free, graph_.add_copy(id));
    graph_.vertices[*free].tags.insert(tags::stored);
    return *free;
  }

  /// A formula can be computed beyond its ends from the ghosts of its arrays, which leaves it to the planner whether
  /// it is stored. Returns all the nodes that then get the borders.
  [[nodiscard]] std::optional<std::set<int>> takers_within(int root, const Padding& padding) const {
    // Rolls of rolls add up, and so would the cells that are computed twice. A flux and its difference may.
    std::set<std::pair<int, bool>> seen{{root, padding.width <= 1}};
    std::set<int> takers;
    for (std::vector pending(seen.begin(), seen.end()); !pending.empty();) {
      auto [id, may_roll] = pending.back();
      pending.pop_back();
      const Vertex& node = graph_[id];
      takers.insert(id);
      if (!can_take(node, padding.borders) || takers.size() > most_padded_nodes) return std::nullopt;
      if (has_array(id)) continue;
      const std::optional<std::vector<int>> inputs = inputs_to_pad(node, padding.borders, may_roll);
      if (!inputs) return std::nullopt;
      for (const int input : *inputs) {
        if (seen.emplace(input, may_roll).second) pending.emplace_back(input, may_roll);
      }
    }
    return takers;
  }

  /// The operands that pad the node if they get its borders.
  [[nodiscard]] std::optional<std::vector<int>> inputs_to_pad(const Vertex& node, const std::vector<Border>& borders,
                                                              bool& may_roll) const {
    const auto is_kind = [&](Border::Kind kind) { return borders.empty() || borders.front().kind == kind; };
    if (node.as<Padded>() != nullptr && !is_kind(Border::Kind::layers) && commutes(node, borders, may_roll))
      return std::vector{node.operands[0]};
    if (node.as<Apply>() == nullptr || !is_kind(Border::Kind::continued)) return std::nullopt;
    std::vector<int> inputs;
    for (const int operand : node.operands) {
      const Index& shape = graph_[operand].shape;
      const auto varies = [&](const Border& border) {
        const int axis = border.face / 2 - (node.rank() - shape.size());
        return axis >= 0 && shape[axis] > 1;
      };
      if (std::ranges::none_of(borders, varies)) continue;
      if (shape != node.shape) return std::nullopt;
      inputs.push_back(operand);
    }
    return inputs;
  }

  [[nodiscard]] bool commutes(const Vertex& view, const std::vector<Border>& borders, bool& may_roll) const {
    const Vertex& inner = graph_[view.operands[0]];
    bool rolls = false;
    for (const Border& border : borders) {
      const int axis = border.face / 2;
      const bool is_shifted = view.as<Padded>()->shift[axis] != 0;
      // A corner has one value.
      const auto is_other_number = [&](const Border& other) {
        return border.kind == Border::Kind::number && other.kind == border.kind && other.source != border.source;
      };
      if (view.shape[axis] != inner.shape[axis] || (is_shifted && !border.wraps()) ||
          std::ranges::any_of(inner.borders, is_other_number))
        return false;
      rolls = rolls || is_shifted;
    }
    return !rolls || std::exchange(may_roll, false);
  }

  Graph& graph_;
  std::int64_t fewest_cells_;
  std::set<int> outputs_;
  std::map<int, std::vector<int>> copies_;
};

}  // namespace

std::vector<int> place_boundaries(Graph& graph, std::int64_t fewest_cells) {
  return BoundaryPlacement(graph, fewest_cells).run();
}

}  // namespace weft::detail::graph
