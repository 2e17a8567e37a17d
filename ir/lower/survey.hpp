#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "weft/ir/formula/assignment_node.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/config.hpp"

namespace weft::detail {

/// Formulas repeat literals and accesses that the lowered kernel shares, so they may have this many more nodes.
inline constexpr std::int64_t formula_nodes_per_node = 8;

/// Throws unless the count is within `limits::nodes` times the allowance.
void check_size(std::size_t nodes, std::int64_t allowance = 1);

/// What the formulas of a kernel mention. Maps are keyed by `identity()`.
struct Survey {
  std::vector<Expr> nodes{};  ///< in post-order
  int rank = 0;               ///< of the cells
  std::unordered_map<const void*, int> field_positions{};
  std::unordered_map<const void*, int> input_positions{};
  std::unordered_map<const void*, Expr> let_values{};
  std::unordered_set<const void*> bound_indices{};
  std::unordered_set<const void*> reduced_fields{};
};

/// Fills the body's fields, symbols and index list. Refuses clashing names, roles and ranks.
Survey survey(std::span<const Assignment> assignments, const CreateKernelConfig& config, Body& body);

}  // namespace weft::detail
