#pragma once

#include <memory>
#include <type_traits>

#include "weft/ir/core/scalar.hpp"
#include "weft/ir/core/tag.hpp"

namespace weft {
namespace detail {
struct ExprNode;
}

/// An immutable, untyped formula. Copies share it. It has no truth value in C++: choose with `where`.
class Expr {
 public:
  Expr() : Expr(0) {}

  /// A literal, which takes the type of its context.
  template <class T>
    requires std::is_arithmetic_v<T>
  Expr(T value) : Expr(literal(static_cast<std::conditional_t<std::is_floating_point_v<T>, double, T>>(value))) {}

  /// A plain enumerator, as in `flags() == wall` or `f()[north]`.
  template <class T>
    requires(std::is_enum_v<T> && std::is_convertible_v<T, int>)
  Expr(T value) : Expr(static_cast<std::underlying_type_t<T>>(value)) {}

  explicit Expr(std::shared_ptr<const detail::ExprNode> node) : node_(std::move(node)) {}

  // Moving copies, so that an Expr is never empty. Only a named Expr can be assigned to: `a + b = c` is a slip.
  Expr(const Expr&) = default;
  Expr& operator=(const Expr&) & = default;
  ~Expr() = default;

  /// The same value, labelled.
  [[nodiscard]] Expr tagged(const Tag& tag) const;

  [[nodiscard]] const detail::ExprNode& node() const { return *node_; }

 private:
  friend struct detail::ExprNode;
  static Expr literal(Scalar value);

  std::shared_ptr<const detail::ExprNode> node_;
};

}  // namespace weft
