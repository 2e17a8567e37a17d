// `sample` and `inject` are each other's transposes. The adjoint of a PointFormula gives a term for one cell and one
// point, and these weigh the terms and add them up.
#pragma once

#include "weft/dsl/adjoint/scatter.hpp"

namespace weft::detail::adjoint {

/// Whether the element is chosen by `point_number()`.
bool follows_point(const PointFormula& points, int place);

/// The sum over the points around the cell, as in `inject`.
Expr summed_over_points(const ForwardRun& run, const PointFormula& points, const Expr& term, DType type);

/// For an element that follows the point: the sum over the cells around it, as in `sample`.
Scatter summed_over_cells(const ForwardRun& run, const PointFormula& points, int place, Scatter scatter);

}  // namespace weft::detail::adjoint
