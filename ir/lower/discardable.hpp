#pragma once

#include <unordered_set>

#include "weft/ir/lower/survey.hpp"

namespace weft::detail {

/// Which of a kernel's formulas a `where`, a `when`, `&&` or `||` may discard.
class Discardable {
 public:
  Discardable(std::span<const Assignment> assignments, const Survey& survey);

  [[nodiscard]] bool contains(const ExprNode& node) const { return has_conditions_ && !always_used_.contains(&node); }

  /// Whether the index shares a symbol or a coordinate with a condition, which uses it other than to index a field.
  [[nodiscard]] bool is_tested(const Expr& index) const;

 private:
  const Survey& survey_;
  bool has_conditions_ = false;
  std::unordered_set<const ExprNode*> always_used_;
  Varies tested_axes_ = 0;
  std::unordered_set<const void*> tested_symbols_;
};

}  // namespace weft::detail
