#include "weft/dsl/lazy/graph/boundary_statements.hpp"

#include <algorithm>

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

}  // namespace

std::vector<Statement> plain_boundaries(const Graph& graph, int id, Formulas& formulas) {
  std::vector<Statement> statements;
  for (const Border& border : graph[id].borders) {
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
  return statements;
}

std::vector<Statement> layer_boundaries(const Graph& graph, int id, Formulas& formulas) {
  const Vertex& view = graph[id];
  const Vertex& inner = graph[view.operands[0]];
  std::vector<Statement> statements;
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
  // Where the view is padded in turn, that decides the corners.
  if (!statements.empty() && !view.borders.empty())
    std::ranges::move(plain_boundaries(graph, view.operands[0], formulas), std::back_inserter(statements));
  return statements;
}

}  // namespace weft::detail::graph
