// Where tensors lie if ranks share a grid. That follows from their shapes alone, so a result can be any argument.
#pragma once

#include "weft/dsl/lazy/graph/graph.hpp"
#include "weft/ir/program/grid.hpp"

namespace weft::detail::graph {

/// Whether its first axes are the grid's, give or take a few layers. Each rank holds any other tensor whole.
bool is_split(const Index& shape, const Grid& grid);

/// The elements that this rank holds.
Box part_of(const Index& shape, const Grid& grid);

/// Throws at an operation that would have each rank fetch or hold a large share of a split tensor.
void check_distributable(const Graph& graph, const Grid& grid);

/// Tags the nodes with where their fields must lie.
void mark_cuts(Graph& graph, const Grid& grid);

}  // namespace weft::detail::graph
