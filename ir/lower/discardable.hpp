#pragma once

#include <unordered_set>

#include "weft/ir/lower/survey.hpp"

namespace weft::detail {

/// Which of a kernel's formulas a `where`, a `when`, `&&` or `||` may discard.
class Discardable {
 public:
  Discardable(std::span<const Assignment> assignments, const Survey& survey);

  [[nodiscard]] bool contains(const ExprNode& node) const { return has_conditions_ && !always_used_.contains(&node); }

  /// The axes whose coordinates the conditions use, other than to index a field.
  [[nodiscard]] Varies tested_axes() const { return tested_axes_; }

 private:
  bool has_conditions_ = false;
  std::unordered_set<const ExprNode*> always_used_;
  Varies tested_axes_ = 0;
};

}  // namespace weft::detail
