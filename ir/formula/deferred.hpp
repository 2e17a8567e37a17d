// `diff(s * u(), u())` is written before anyone knows that its kernel will hold `let(s, u() * u())`. It returns what is
// right if `s` is a parameter, and notes in that node how to work it out again. A kernel or a stage then settles it:
//
//   let(s, u * u), v = diff(s * u, u)   becomes   let(s, u * u), let(s', u + u), v = s' * u + s
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "weft/ir/formula/assignment_node.hpp"

namespace weft::detail {

/// The `let`s that stand before a formula. Their values are settled.
class LetScope {
 public:
  LetScope() = default;
  explicit LetScope(std::span<const Assignment> kernel);

  /// Null unless a `let` defines the symbol.
  [[nodiscard]] const Expr* value_of(const Symbol& symbol) const;

  /// A new `let` of `value`, right after that of `origin`, so that it reads what that reads.
  Symbol capture_beside(const Symbol& origin, const Expr& value);

  /// Whether `in_order` may change what the formula reads between a `let` and its use.
  [[nodiscard]] bool may_change(const Expr& formula) const;

 private:
  friend std::vector<Assignment> settled(std::vector<Assignment> assignments);

  void settle(const Expr& formula);
  void settle(const Assignment& assignment);
  void append(const Assignment& assignment, std::vector<Assignment>& list) const;
  [[nodiscard]] Expr result_of(const Expr& formula) const;

  std::unordered_map<const ExprNode*, Expr> results_;
  std::unordered_map<const void*, Expr> values_;
  std::unordered_map<const void*, std::vector<Symbol>> captures_;  ///< by the user's symbol that they stem from
  std::unordered_map<const void*, const void*> roots_;             ///< that symbol, for each capture
  std::unordered_set<std::string> names_;
  std::unordered_set<const void*> written_in_order_;
};

/// What `settle` makes without any `let`. If the formulas hold symbols, each kernel or stage has it made again.
Expr deferred(std::vector<Expr> formulas, Settling settle);

/// The same assignments with nothing left deferred.
std::vector<Assignment> settled(std::vector<Assignment> assignments);

}  // namespace weft::detail
