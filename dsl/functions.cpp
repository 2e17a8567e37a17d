#include "weft/dsl/functions.hpp"

#include <limits>

#include "weft/dsl/operators.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/formula/expr_node.hpp"

namespace weft {

using detail::Combine;
using detail::make_expr;
using detail::Op;

Expr coord(int axis) {
  if (axis < 0 || axis >= limits::axes) {
    detail::fail("'coord' takes an axis from 0 to ", limits::axes - 1, ", but was given ", axis);
  }
  return make_expr(Op::coord, {}, detail::CoordOf{axis});
}

Expr shift(const Expr& value, const Index& offsets) {
  const auto too_far = [](std::int64_t offset) { return offset > limits::coordinate || offset < -limits::coordinate; };
  if (offsets.size() > limits::axes || std::ranges::any_of(offsets, too_far)) {
    detail::fail("'shift' takes at most ", limits::axes, " offsets within ", limits::coordinate,
                 " of 0, but was given ", offsets);
  }
  return make_expr(Op::shift, {value}, offsets);
}

Expr where(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  return make_expr(Op::select, {condition, if_true, if_false});
}

Expr cast(DType type, const Expr& value) { return make_expr(Op::cast, {value}, type); }
Expr min(const Expr& a, const Expr& b) { return make_expr(Op::min, {a, b}); }
Expr max(const Expr& a, const Expr& b) { return make_expr(Op::max, {a, b}); }
Expr clamp(const Expr& value, const Expr& lowest, const Expr& highest) { return min(max(value, lowest), highest); }
Expr abs(const Expr& a) { return make_expr(Op::abs, {a}); }
Expr floor_div(const Expr& a, const Expr& b) { return make_expr(Op::floor_div, {a, b}); }
Expr floor_mod(const Expr& a, const Expr& b) { return make_expr(Op::floor_mod, {a, b}); }

Expr fma(const Expr& a, const Expr& b, const Expr& c) { return make_expr(Op::fma, {a, b, c}); }
Expr sqrt(const Expr& a) { return make_expr(Op::sqrt, {a}); }
Expr fabs(const Expr& a) { return copysign(a, 1); }
Expr floor(const Expr& a) { return make_expr(Op::floor, {a}); }
Expr ceil(const Expr& a) { return make_expr(Op::ceil, {a}); }
Expr trunc(const Expr& a) { return make_expr(Op::trunc, {a}); }
Expr round(const Expr& a) { return make_expr(Op::round, {a}); }
Expr rint(const Expr& a) { return make_expr(Op::rint, {a}); }
Expr nearbyint(const Expr& a) { return rint(a); }
Expr copysign(const Expr& magnitude, const Expr& sign) { return make_expr(Op::copysign, {magnitude, sign}); }
Expr fmin(const Expr& a, const Expr& b) { return where(isnan(a), b, where(isnan(b), a, min(a, b))); }
Expr fmax(const Expr& a, const Expr& b) { return where(isnan(a), b, where(isnan(b), a, max(a, b))); }
// The unary minus keeps a product in `a` or `b` from becoming part of an fma.
Expr fdim(const Expr& a, const Expr& b) { return where(a <= b, 0.0, -b - -a); }
Expr isnan(const Expr& a) { return make_expr(Op::ne, {a, a}); }
Expr isinf(const Expr& a) { return abs(a) == std::numeric_limits<double>::infinity(); }
Expr isfinite(const Expr& a) { return abs(a) < std::numeric_limits<double>::infinity(); }
Expr signbit(const Expr& a) { return copysign(1, a) < 0; }

#define WEFT_DEFINE_UNARY(name, accuracy) \
  Expr name(const Expr& a) { return make_expr(Op::name, {a}); }
#define WEFT_DEFINE_BINARY(name, accuracy) \
  Expr name(const Expr& a, const Expr& b) { return make_expr(Op::name, {a, b}); }
WEFT_UNARY_MATH(WEFT_DEFINE_UNARY)
WEFT_BINARY_MATH(WEFT_DEFINE_BINARY)
#undef WEFT_DEFINE_UNARY
#undef WEFT_DEFINE_BINARY

namespace {

Expr reduce_over(Combine combine, const Symbol& index, const Expr& begin, const Expr& end, const Expr& value) {
  if (!is_integer(index.dtype().value_or(i64))) {
    detail::fail("the bound index ", detail::quote(index.name()), " must be untyped or of an integer type");
  }
  return make_expr(Op::reduce, {begin, end, value}, detail::ReduceOver{combine, index});
}

}  // namespace

Expr sum_over(const Symbol& index, const Expr& begin, const Expr& end, const Expr& value) {
  return reduce_over(Combine::sum, index, begin, end, value);
}
Expr product_over(const Symbol& index, const Expr& begin, const Expr& end, const Expr& value) {
  return reduce_over(Combine::product, index, begin, end, value);
}
Expr min_over(const Symbol& index, const Expr& begin, const Expr& end, const Expr& value) {
  return reduce_over(Combine::min, index, begin, end, value);
}
Expr max_over(const Symbol& index, const Expr& begin, const Expr& end, const Expr& value) {
  return reduce_over(Combine::max, index, begin, end, value);
}
Expr any_over(const Symbol& index, const Expr& begin, const Expr& end, const Expr& value) {
  return reduce_over(Combine::any, index, begin, end, value);
}
Expr all_over(const Symbol& index, const Expr& begin, const Expr& end, const Expr& value) {
  return reduce_over(Combine::all, index, begin, end, value);
}

}  // namespace weft
