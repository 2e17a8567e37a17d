// NumPy's operators and functions of elements. Operands broadcast, and their types are promoted as in NumPy 2.
#pragma once

#include <limits>

#include "weft/dsl/lazy/tensors/tensor.hpp"
#include "weft/ir/formula/op.hpp"

namespace weft {
namespace detail {
Tensor elementwise(Op op, const Tensor& a);
Tensor elementwise(Op op, const Tensor& a, const Tensor& b);
Tensor unchained_comparison(Op op, const Tensor& a, const Tensor& b);
Tensor select_elements(const Tensor& condition, const Tensor& if_true, const Tensor& if_false);
Tensor cast_elements(DType type, const Tensor& value);
}  // namespace detail

// Formulas have functions of the same names. These are templates so that a call with numbers alone still means those.
#define WEFT_UNARY_TENSOR(name, op)                \
  template <int = 0>                               \
  Tensor name(const Tensor& a) {                   \
    return detail::elementwise(detail::Op::op, a); \
  }
#define WEFT_BINARY_TENSOR(name, op)                  \
  template <int = 0>                                  \
  Tensor name(const Tensor& a, const Tensor& b) {     \
    return detail::elementwise(detail::Op::op, a, b); \
  }
// NOLINTBEGIN(bugprone-macro-parentheses): `sign` is an operator
#define WEFT_TENSOR_OPERATOR(sign, op)  \
  WEFT_BINARY_TENSOR(operator sign, op) \
  inline Tensor& operator sign##=(Tensor & a, const Tensor & b) { return a = a sign b; }
// Only a left side that has no name can be the slip a < b < c.
#define WEFT_TENSOR_ORDERING(sign, op)                         \
  WEFT_BINARY_TENSOR(operator sign, op)                        \
  template <int = 0>                                           \
  Tensor operator sign(const Tensor&& a, const Tensor& b) {    \
    return detail::unchained_comparison(detail::Op::op, a, b); \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define WEFT_UNARY_TENSOR_ROW(name, accuracy) WEFT_UNARY_TENSOR(name, name)
#define WEFT_BINARY_TENSOR_ROW(name, accuracy) WEFT_BINARY_TENSOR(name, name)

// `a += b` means `a = a + b`.
WEFT_TENSOR_OPERATOR(+, add)
WEFT_TENSOR_OPERATOR(-, sub)
WEFT_TENSOR_OPERATOR(*, mul)
WEFT_TENSOR_OPERATOR(/, div)        // integers give floats
WEFT_TENSOR_OPERATOR(%, floor_mod)  // has the sign of the divisor
WEFT_TENSOR_OPERATOR(&, bit_and)
WEFT_TENSOR_OPERATOR(|, bit_or)
WEFT_TENSOR_OPERATOR(^, bit_xor)
WEFT_TENSOR_OPERATOR(<<, shl)
WEFT_TENSOR_OPERATOR(>>, shr)

WEFT_UNARY_TENSOR(operator-, neg)
WEFT_UNARY_TENSOR(operator~, bit_not)
WEFT_UNARY_TENSOR(operator!, logical_not)
WEFT_BINARY_TENSOR(operator&&, logical_and)
WEFT_BINARY_TENSOR(operator||, logical_or)
WEFT_BINARY_TENSOR(operator==, eq)
WEFT_BINARY_TENSOR(operator!=, ne)
WEFT_TENSOR_ORDERING(<, lt)
WEFT_TENSOR_ORDERING(<=, le)
WEFT_TENSOR_ORDERING(>, gt)
WEFT_TENSOR_ORDERING(>=, ge)

WEFT_UNARY_TENSOR(abs, abs)
WEFT_UNARY_TENSOR(sqrt, sqrt)
WEFT_UNARY_TENSOR(floor, floor)
WEFT_UNARY_TENSOR(ceil, ceil)
WEFT_UNARY_TENSOR(trunc, trunc)
WEFT_UNARY_TENSOR(rint, rint)
WEFT_UNARY_TENSOR(round, round)  // halves go to the even neighbour
WEFT_BINARY_TENSOR(minimum, min)
WEFT_BINARY_TENSOR(maximum, max)
WEFT_BINARY_TENSOR(floor_div, floor_div)
WEFT_BINARY_TENSOR(floor_mod, floor_mod)
WEFT_BINARY_TENSOR(copysign, copysign)

// `remainder` is `%`, as in NumPy.
WEFT_UNARY_MATH(WEFT_UNARY_TENSOR_ROW)
WEFT_BINARY_MATH(WEFT_BINARY_TENSOR_ROW)

#undef WEFT_UNARY_TENSOR
#undef WEFT_BINARY_TENSOR
#undef WEFT_TENSOR_OPERATOR
#undef WEFT_TENSOR_ORDERING
#undef WEFT_UNARY_TENSOR_ROW
#undef WEFT_BINARY_TENSOR_ROW

inline Tensor operator+(const Tensor& a) { return a; }

template <int = 0>
Tensor where(const Tensor& condition, const Tensor& if_true, const Tensor& if_false) {
  return detail::select_elements(condition, if_true, if_false);
}

/// NumPy's `astype`. A float to an integer truncates and saturates, and NaN gives 0.
template <int = 0>
Tensor cast(DType type, const Tensor& value) {
  return detail::cast_elements(type, value);
}

template <int = 0>
Tensor isnan(const Tensor& a) {
  return a != a;  // NOLINT(misc-redundant-expression)
}

template <int = 0>
Tensor isinf(const Tensor& a) {
  return abs(a) == std::numeric_limits<double>::infinity();
}

template <int = 0>
Tensor isfinite(const Tensor& a) {
  return abs(a) < std::numeric_limits<double>::infinity();
}

Tensor clip(const Tensor& value, const Tensor& lowest, const Tensor& highest);
Tensor sign(const Tensor& a);

}  // namespace weft
