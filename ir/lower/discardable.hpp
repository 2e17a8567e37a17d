#pragma once

#include <unordered_set>

#include "weft/ir/lower/survey.hpp"

namespace weft::detail {

/// Which of a kernel's loads a `where`, a `when`, `&&` or `||` may discard.
class Discardable {
 public:
  Discardable(std::span<const Assignment> assignments, const Survey& survey);

  /// False for a load that is also written, in the same words, where it is always used.
  [[nodiscard]] bool contains(const ExprNode& load) const { return discardable_.contains(&load); }

  /// Whether the index shares a symbol or a coordinate with a condition, which uses it other than to index a field.
  [[nodiscard]] bool is_tested(const Expr& index) const;

 private:
  const Survey& survey_;
  std::unordered_set<const ExprNode*> discardable_;
  Varies tested_axes_ = 0;
  std::unordered_set<const void*> tested_symbols_;
};

}  // namespace weft::detail
