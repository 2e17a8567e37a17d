#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "weft/dsl/lazy/graph/lower_graph.hpp"
#include "weft/ir/program/program.hpp"

namespace weft::detail::graph {

struct WrittenProgram {
  Program program{};
  Program opening{};                 ///< of a loop: runs once, before its first pass
  std::map<int, Field> fields{};     ///< by node; an input that nothing reads may have none
  std::map<int, Symbol> symbols{};   ///< likewise
  std::vector<int> checked_ahead{};  ///< the Bounded nodes that the Program leaves to its caller
  std::set<int> overwritten{};       ///< the Givens whose fields get other values
  std::optional<Symbol> is_over{};   ///< of a loop with a condition, after each pass
};

/// Statements carry the tags of the `propagated` kinds. Kernels that the graph calls run on the stream.
WrittenProgram write_program(const LoweredGraph& lowered, const std::vector<std::string>& propagated,
                             std::optional<void*> stream);

}  // namespace weft::detail::graph
