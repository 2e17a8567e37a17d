#include "weft/dsl/lazy/graph/boundary_statements.hpp"

#include <algorithm>
#include <utility>

#include "weft/dsl/operators.hpp"
#include "weft/dsl/statements.hpp"
#include "weft/ir/access/boxes.hpp"
#include "weft/plan/optimize/simplify_subscripts.hpp"

namespace weft::detail::graph {
namespace {

Face face_of(const Border& border) { return {border.face / 2, border.face % 2 == 0 ? Side::Lower : Side::Upper}; }

/// Another face may need more layers than this one has values for. Nothing reads those.
Boundary rule_of(std::vector<Expr> layers) {
  return CustomBoundary{[layers = std::move(layers)](const GhostCell& ghost) {
    return layers[std::min(ghost.layer, std::ssize(layers)) - 1];
  }};
}

Boundary rule_of(PadMode mode) {
  return CustomBoundary{[mode](const GhostCell& ghost) {
    return ghost.inside(mode == PadMode::Edge ? 0 : mode == PadMode::Reflect ? ghost.layer : ghost.layer - 1);
  }};
}

/// What the view has at one coordinate of the axis, as a formula of the array's outermost cells.
Expr layer_of(const Vertex& view, int axis, std::int64_t coordinate, const Box& outermost, Formulas& formulas) {
  const std::vector<Piece>& pieces = view.as<Padded>()->layers;
  std::size_t piece = pieces.size() - 1;
  while (pieces[piece].starts[axis] > coordinate) --piece;
  Site site = cell_site(view.rank());
  site[axis] = coordinate - pieces[piece].starts[axis];
  return simplify_subscripts(with_tags_of(view, formulas.element(view.operands[piece + 1], site)), outermost);
}

/// Periods come last. Corners that they copied before a wall had filled them would keep the array out of windows.
void add_plain_boundaries(const Graph& graph, int id, Formulas& formulas, std::vector<Statement>& statements) {
  std::vector<Border> borders = graph[id].borders;
  std::ranges::stable_sort(borders, {}, &Border::wraps);
  for (const Border& border : borders) {
    const Field& field = formulas.field(id);
    if (border.wraps()) {
      if (border.face % 2 == 0) statements.push_back(fill_ghosts(field, Periodic{}, both_faces(border.face / 2)));
    } else if (border.kind == Border::Kind::continued) {
      statements.push_back(fill_ghosts(field, rule_of(border.mode), face_of(border)));
    } else if (border.kind == Border::Kind::number) {
      const Expr value = simplify_subscripts(formulas.formula(border.source), Box{});
      statements.push_back(fill_ghosts(field, rule_of({value}), face_of(border)));
    }
  }
}

void add_layers(const Graph& graph, int id, Formulas& formulas, std::vector<Statement>& statements) {
  const Vertex& view = graph[id];
  const Vertex& inner = graph[view.operands[0]];
  for (const Border& border : inner.borders) {
    if (border.kind != Border::Kind::layers || border.source != id) continue;
    const int axis = border.face / 2;
    const std::int64_t outwards = border.face % 2 == 0 ? -1 : 1;
    const std::int64_t edge = outwards < 0 ? 0 : inner.shape[axis] - 1;
    const Box outermost = with_range(cells_of(inner.shape), axis, edge, edge + 1);
    std::vector<Expr> layers;
    for (std::int64_t at = view.as<Padded>()->shift[axis] + edge + outwards; at >= 0 && at < view.shape[axis];
         at += outwards)
      layers.push_back(layer_of(view, axis, at, outermost, formulas));
    statements.push_back(fill_ghosts(formulas.field(view.operands[0]), rule_of(std::move(layers)), face_of(border)));
  }
}

/// For each node, and for the end, whether no boundary may wait until after it.
std::vector<bool> boundaries_due(const LoweredGraph& lowered) {
  const Graph& graph = lowered.graph;
  std::vector<bool> reads_ghosts(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    const auto passes_ghosts = [&](int operand) {
      return reads_ghosts[operand] && lowered.storage[operand] == Storage::none;
    };
    reads_ghosts[id] = graph[id].as<Padded>() != nullptr || std::ranges::any_of(graph[id].operands, passes_ghosts);
  }
  std::vector<bool> is_due(graph.size() + 1, true);
  std::vector<int> last_reads(graph.size());  // the node at which that statement is written
  for (const int id : graph.roots()) last_reads[id] = graph.size();
  for (int id = graph.size() - 1, next_due = graph.size(); id >= 0; --id) {
    const Vertex& node = graph[id];
    const Storage storage = lowered.storage[id];
    const bool has_statement = storage != Storage::none || node.as<Bounded>() != nullptr;
    is_due[id] = (has_statement && reads_ghosts[id]) || lowered.homes[id] != id ||
                 (storage == Storage::weighed && last_reads[id] >= next_due);
    if (is_due[id]) next_due = id;
    const int statement = storage != Storage::none ? lowered.stage_ends[id] : std::max(id, last_reads[id]);
    for (const int operand : node.operands) last_reads[operand] = std::max(last_reads[operand], statement);
  }
  return is_due;
}

}  // namespace

BoundaryWriter::BoundaryWriter(const LoweredGraph& lowered)
    : lowered_(lowered), views_(lowered.graph.size()), is_due_(boundaries_due(lowered)) {
  const Graph& graph = lowered.graph;
  std::vector<int> ready(graph.size());
  std::vector<bool> reads_ghosts(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    for (const int operand : graph[id].operands) {
      ready[id] = std::max(ready[id], ready[operand]);
      reads_ghosts[id] = reads_ghosts[id] || reads_ghosts[operand];
    }
    const auto* padded = graph[id].as<Padded>();
    if (padded != nullptr && !padded->layers.empty()) {
      Views& views = views_[ready[id]];
      const bool is_early = ready[id] == lowered.stage_ends[graph[id].operands[0]] && !reads_ghosts[id];
      (is_early ? views.first : views.last).push_back(id);
    }
    const bool is_stored = lowered.storage[id] != Storage::none;
    if (is_stored) ready[id] = lowered.stage_ends[id];
    reads_ghosts[id] = (reads_ghosts[id] || padded != nullptr) && lowered.storage[id] != Storage::required;
  }
}

void BoundaryWriter::note_done(int id, Formulas& formulas) {
  const Graph& graph = lowered_.graph;
  for (const int view : views_[id].first) add_layers(graph, view, formulas, waiting_);
  const auto [first, end] = std::ranges::equal_range(lowered_.stage_ends, id);
  for (auto member = first; member != end; ++member) {
    const auto array = static_cast<int>(member - lowered_.stage_ends.begin());
    if (lowered_.storage[array] == Storage::required) add_plain_boundaries(graph, array, formulas, waiting_);
  }
  for (const int view : views_[id].last) {
    add_layers(graph, view, formulas, waiting_);
    // Where the view is padded in turn, that decides the corners.
    if (!graph[view].borders.empty()) add_plain_boundaries(graph, graph[view].operands[0], formulas, waiting_);
  }
}

std::vector<Statement> BoundaryWriter::take_due(int id) {
  return is_due_[id] ? std::exchange(waiting_, {}) : std::vector<Statement>();
}

}  // namespace weft::detail::graph
