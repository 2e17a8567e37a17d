#pragma once

#include <optional>
#include <vector>

#include "weft/dsl/lazy/graph/formulas.hpp"
#include "weft/ir/program/program.hpp"

namespace weft::detail::graph {

/// Copies what a KernelCall will write into, and calls its kernel as the user compiled it.
std::vector<Statement> call_statements(const Graph& graph, int id, Formulas& formulas, std::optional<void*> stream);

}  // namespace weft::detail::graph
