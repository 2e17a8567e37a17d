// The stages of the nodes that are more than one formula for all their elements.
#pragma once

#include <vector>

#include "weft/dsl/lazy/graph/formulas.hpp"
#include "weft/ir/formula/assignment.hpp"
#include "weft/ir/program/statement_options.hpp"

namespace weft::detail::graph {

/// Its formulas need `simplify_subscripts`, and its options have a box.
struct NodeStage {
  std::vector<Assignment> assignments;
  StageOptions options;
};

/// For a concatenation, regions, a Scan, a Scatter or a Contract that runs over its terms. Else there are none.
std::vector<NodeStage> node_stages(const Graph& graph, int id, Formulas& formulas);

}  // namespace weft::detail::graph
