#include "weft/dsl/lazy/graph/node_stages.hpp"

#include <algorithm>

#include "weft/dsl/assignments.hpp"
#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/ir/access/box_set.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/plan/optimize/simplify_subscripts.hpp"

namespace weft::detail::graph {
namespace {

struct StageWriter {
  const Graph& graph;
  int id;
  Formulas& formulas;
  const Vertex& node = graph[id];
  Field field = formulas.field(id);

  /// An operand whose first element lies at `starts`.
  [[nodiscard]] Expr operand_at(std::size_t operand, const Index& starts) const {
    Site site = cell_site(node.rank());
    for (int axis = 0; axis < node.rank(); ++axis) site[axis] = site[axis] - starts[axis];
    return with_tags_of(node, formulas.element(node.operands[operand], site));
  }

  [[nodiscard]] Box place_of(std::size_t operand, const Assemble& assemble) const {
    return moved(cells_of(graph[node.operands[operand]].shape), assemble.pieces[operand].starts);
  }

  /// Gives these cells the values of the first operand, unless that has left them in the node's array.
  [[nodiscard]] std::vector<NodeStage> base_in(const BoxSet& cells) const {
    std::vector<NodeStage> stages;
    for (const Box& box : formulas.shares_field(id, node.operands[0]) ? BoxSet() : cells)
      stages.push_back({{field() = operand_at(0, Index::filled(node.rank(), 0))}, {.box = box}});
    return stages;
  }

  [[nodiscard]] Expr plus(const Expr& a, const Expr& b) const {
    return with_tags_of(node, node.dtype == boolean ? a || b : a + b);
  }

  std::vector<NodeStage> operator()(const auto& /*other*/) const { return {}; }

  std::vector<NodeStage> operator()(const Assemble& assemble) const {
    if (assemble.disjoint) return side_by_side(assemble);
    if (!assemble.in_regions) return {};
    const Box all = cells_of(node.shape);
    const Box piece = place_of(1, assemble);
    // One kernel that a few cells overwrite is cheaper than several around them.
    std::vector<NodeStage> stages = base_in(2 * piece.cells() < all.cells() ? all : without(all, piece));
    // A box tells offsets apart by itself, but not far elements.
    const Expr value = simplify_subscripts(operand_at(1, piece.lower), piece);
    const auto is_far_element = [&](const Expr& expr) {
      if (expr.node().op != Op::load) return false;
      const auto& [read, absolute] = expr.node().as<LoadOf>();
      return absolute && read == field;
    };
    stages.push_back(
        {{field() = value},
         {.box = piece, .assume_independent = std::ranges::any_of(post_order({&value, 1}), is_far_element)}});
    return stages;
  }

  /// Pieces of one shape are computed together, so that they share their work.
  [[nodiscard]] std::vector<NodeStage> side_by_side(const Assemble& assemble) const {
    std::vector<NodeStage> stages;
    for (std::size_t piece = 0; piece < assemble.pieces.size(); ++piece) {
      const Box place = place_of(piece, assemble);
      if (stages.empty() || stages.back().options.box->shape() != place.shape() ||
          std::ssize(stages.back().assignments) == most_roots)
        stages.push_back({{}, {.box = place}});
      auto& [stores, options] = stages.back();
      stores.push_back(field(moved(place, opposite(options.box->lower)).lower) = operand_at(piece, options.box->lower));
      options.assume_independent = stores.size() > 1;
    }
    return stages;
  }

  std::vector<NodeStage> operator()(const Scan& scan) const {
    const Box all = cells_of(node.shape);
    const Expr term = operand_at(0, all.lower);
    return {{{field() = term}, {.box = with_range(all, scan.axis, 0, 1)}},
            {{field() = plus(field(on_axis(node.rank(), scan.axis, -1)), term)},
             {.box = with_range(all, scan.axis, 1, node.shape[scan.axis]), .sweep = Sweep{scan.axis}}}};
  }

  /// The sweep takes the subscripts in order, so those that recur give the same result on every device.
  std::vector<NodeStage> operator()(const Scatter& scatter) const {
    const Box cells = cells_of(graph[node.operands[1]].shape);
    const Site site = cell_site(cells.rank());
    const Site picked = formulas.picked_site(scatter.picks, std::span(node.operands).subspan(2), site, 1);
    const Expr target = simplify_subscripts(field.at(window_site(scatter.window, picked)), cells);
    const Expr value = with_tags_of(node, formulas.element(node.operands[1], site));
    std::vector<NodeStage> stages = base_in(cells_of(node.shape));
    stages.push_back({{store_into(target, scatter.adds ? plus(target, value) : value)},
                      {.box = cells,
                       .iteration_slice = std::vector<Slice>(cells.rank()),
                       .sweep = Sweep{scatter.picks.position},
                       .assume_independent = true}});
    return stages;
  }

  /// Each rank joins the terms of its own cells, into a surface or a profile.
  std::vector<NodeStage> operator()(const Contract& contract) const {
    if (!contract.runs_over_terms) return {};
    const Index& labels = contract.labels.front();
    Site joint(node.rank() + contract.lengths.size());
    Site kept;
    Index shape;
    FieldOptions options{.dtype = node.dtype};
    for (int axis = 0; axis < labels.size(); ++axis) {
      const auto label = static_cast<int>(labels[axis]);
      joint[label] = coord(axis);
      shape.push_back(label < node.rank() ? node.shape[label] : contract.lengths[label - node.rank()]);
      if (label >= node.rank()) continue;
      options.axes.push_back(axis);
      options.shape.push_back(shape[axis]);
      kept.push_back(coord(label));
    }
    const Field totals = Field::temporary(formulas.unused_name("totals"), options.shape.size(), options);
    const Expr term = with_tags_of(node, formulas.term(node, joint));
    return {{{Assignment(AssignmentNode{ReduceToField{contract.combine, totals(), term}})},
             {.box = cells_of(shape), .iteration_slice = std::vector<Slice>(shape.size())}},
            {{field() = with_tags_of(node, totals.at(kept))}, {.box = cells_of(node.shape)}}};
  }
};

}  // namespace

std::vector<NodeStage> node_stages(const Graph& graph, int id, Formulas& formulas) {
  return std::visit(StageWriter{graph, id, formulas}, graph[id].action);
}

}  // namespace weft::detail::graph
