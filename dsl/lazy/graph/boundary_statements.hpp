#pragma once

#include <vector>

#include "weft/dsl/lazy/graph/formulas.hpp"
#include "weft/ir/program/program.hpp"

namespace weft::detail::graph {

/// Fills the ghosts of a node's array that need nothing but that array and numbers.
std::vector<Statement> plain_boundaries(const Graph& graph, int id, Formulas& formulas);

/// Fills the ghosts that hold the layers of a Padded node.
std::vector<Statement> layer_boundaries(const Graph& graph, int id, Formulas& formulas);

}  // namespace weft::detail::graph
