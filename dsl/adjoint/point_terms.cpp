#include "weft/dsl/adjoint/point_terms.hpp"

#include <algorithm>

#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/program/stage_function.hpp"

namespace weft::detail::adjoint {
namespace {

std::vector<NodeId> nodes_of_indices(const Body& body, int place) {
  std::vector<NodeId> roots;
  for_each_input(body.places[place], [&](NodeId id) { roots.push_back(id); });
  return reachable(body, roots);
}

bool is_point(const PointFormula& points, NodeId id) {
  const FlatKernel& kernel = points.kernel;
  return id != no_node && kernel.body[id].op == Op::load &&
         kernel.elements[kernel.body[id].index()].field == points.point;
}

Expr for_point(const ForwardRun& run, const PointFormula& points, const Expr& formula, const Expr& number) {
  const auto replace = [&](const Expr& expr) {
    return expr.node().op == Op::load && expr.node().as<LoadOf>().field == run.mirrors()[points.point] ? number : expr;
  };
  return rewrite({&formula, 1}, replace).front();
}

/// The weighted sum over the cells around a point along the axes up to `axis`.
Expr around_point(const PointFormula& points, const Field& weights, const Expr& term, int axis, Index offsets) {
  if (axis >= 0) {
    std::optional<Expr> sum;
    for (int k = 0; k < points.axes[axis].width(); ++k) {
      offsets[axis] = k - points.axes[axis].below();
      const Expr line = around_point(points, weights, term, axis - 1, offsets);
      sum = sum ? fma(weights()[axis][k], line, *sum) : weights()[axis][k] * line;
    }
    return *sum;
  }
  if (std::ranges::none_of(points.axes, &PointAxis::wraps)) return shift(term, offsets);
  std::vector<Expr> cell;
  for (const PointAxis& along : points.axes) {
    const int number = static_cast<int>(cell.size());
    const Expr coordinate = coord(number) + offsets[number];
    cell.push_back(along.wraps ? wrapped(coordinate, along.lower, along.upper) : coordinate);
  }
  return evaluated_at(term, cell);
}

}  // namespace

bool follows_point(const PointFormula& points, int place) {
  return std::ranges::any_of(nodes_of_indices(points.kernel.body, place),
                             [&](NodeId id) { return is_point(points, id); });
}

Expr summed_over_points(const ForwardRun& run, const PointFormula& points, const Expr& term, DType type) {
  const std::vector<Field>& fields = run.mirrors();
  const InjectionLists& lists = points.by_cell;
  static const Symbol share(own_symbol_name("share"), i64);
  const Expr own = cast(f64, for_point(run, points, term, fields[lists.numbers].at(share)));
  return cast(type, sum_over(share, fields[lists.ranges]()[0], fields[lists.ranges]()[1],
                             fields[lists.weights].at(share) * own));
}

Scatter summed_over_cells(const ForwardRun& run, const PointFormula& points, int place, Scatter scatter) {
  const FlatKernel& kernel = points.kernel;
  const Body& body = kernel.body;
  const auto needs_more = [&](NodeId id) {
    return body[id].op == Op::bound_index || std::ranges::count(body.cell, id, &Subscript::dynamic) > 0;
  };
  if (std::ranges::any_of(nodes_of_indices(body, place), needs_more)) {
    fail("cannot differentiate ", kernel.label, ", which picks elements of ", quote(kernel.field_of(place).name()),
         " by both the point and the cell or a loop; use a statement for each point");
  }
  const std::vector<Field>& fields = run.mirrors();
  const int rank = static_cast<int>(points.axes.size());
  const Expr number = fields[points.by_point.numbers]();
  const Expr own = cast(f64, for_point(run, points, scatter.term, point_number_symbol()));
  const Expr sum = around_point(points, fields[points.by_point.weights], own, rank - 1, Index::filled(rank, 0));
  scatter.term =
      cast(loaded_type(body.fields[body.places[place].field].dtype), with_symbol(sum, point_number_symbol(), number));
  for (Expr& index : scatter.element.indices) index = for_point(run, points, index, number);
  scatter.domain.list = fields[points.by_point.cells];
  scatter.is_atomic = std::ranges::none_of(
      body.places[place].subscripts, [&](const Subscript& subscript) { return is_point(points, subscript.dynamic); });
  return scatter;
}

}  // namespace weft::detail::adjoint
