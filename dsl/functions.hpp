// The functions of formulas.
#pragma once

#include "weft/ir/core/index.hpp"
#include "weft/ir/formula/expr.hpp"
#include "weft/ir/formula/math_functions.hpp"
#include "weft/ir/formula/symbol.hpp"

namespace weft {

/// The cell's coordinate, in the kernel's `index_dtype`.
Expr coord(int axis);

/// A select: both sides are evaluated, and both count in the footprint.
Expr where(const Expr& condition, const Expr& if_true, const Expr& if_false);

/// Floats round and integers wrap. A float to an integer truncates and saturates, and NaN gives 0.
Expr cast(DType type, const Expr& value);

/// The formula as the cell at `offsets` would evaluate it. Axes past the end of `offsets` do not move.
Expr shift(const Expr& value, const Index& offsets);

/// These pass NaN on, and take -0 to be below +0.
Expr min(const Expr& a, const Expr& b);
Expr max(const Expr& a, const Expr& b);
Expr clamp(const Expr& value, const Expr& lowest, const Expr& highest);
Expr abs(const Expr& a);

namespace detail {
template <class T>
concept FormulaHandle = std::is_class_v<T> && std::is_convertible_v<T, Expr>;
}

// Under `using namespace std`, its templates would win for two accesses or two symbols.
template <detail::FormulaHandle T>
Expr min(const T& a, const T& b) {
  return min(Expr(a), Expr(b));
}
template <detail::FormulaHandle T>
Expr max(const T& a, const T& b) {
  return max(Expr(a), Expr(b));
}
template <detail::FormulaHandle T>
Expr clamp(const T& value, const T& lowest, const T& highest) {
  return clamp(Expr(value), Expr(lowest), Expr(highest));
}

/// Integer division that rounds down, and its remainder. A zero divisor gives 0.
Expr floor_div(const Expr& a, const Expr& b);
Expr floor_mod(const Expr& a, const Expr& b);

// From <cmath>, with the same bits on every target.
Expr fma(const Expr& a, const Expr& b, const Expr& c);
Expr sqrt(const Expr& a);
Expr fabs(const Expr& a);
Expr floor(const Expr& a);
Expr ceil(const Expr& a);
Expr trunc(const Expr& a);
Expr round(const Expr& a);
Expr rint(const Expr& a);
Expr nearbyint(const Expr& a);
Expr copysign(const Expr& magnitude, const Expr& sign);
Expr fmin(const Expr& a, const Expr& b);
Expr fmax(const Expr& a, const Expr& b);
Expr fdim(const Expr& a, const Expr& b);
Expr isnan(const Expr& a);
Expr isinf(const Expr& a);
Expr isfinite(const Expr& a);
Expr signbit(const Expr& a);

// From <cmath>, within 4 ulp.
#define WEFT_DECLARE_UNARY(name, accuracy) Expr name(const Expr& a);
#define WEFT_DECLARE_BINARY(name, accuracy) Expr name(const Expr& a, const Expr& b);
WEFT_UNARY_MATH(WEFT_DECLARE_UNARY)
WEFT_BINARY_MATH(WEFT_DECLARE_BINARY)
#undef WEFT_DECLARE_UNARY
#undef WEFT_DECLARE_BINARY

/// Within one cell, joins `value` for index = begin, begin + 1, ... below end, in that order. The index is an integer.
Expr sum_over(const Symbol& index, const Expr& begin, const Expr& end, const Expr& value);
Expr product_over(const Symbol& index, const Expr& begin, const Expr& end, const Expr& value);
Expr min_over(const Symbol& index, const Expr& begin, const Expr& end, const Expr& value);
Expr max_over(const Symbol& index, const Expr& begin, const Expr& end, const Expr& value);
Expr any_over(const Symbol& index, const Expr& begin, const Expr& end, const Expr& value);
Expr all_over(const Symbol& index, const Expr& begin, const Expr& end, const Expr& value);

}  // namespace weft
