#include "weft/dsl/operators.hpp"

#include "weft/ir/formula/expr_node.hpp"

namespace weft {

using detail::make_expr;
using detail::Op;

Expr operator+(const Expr& a) { return a; }
Expr operator-(const Expr& a) { return make_expr(Op::neg, {a}); }
Expr operator!(const Expr& a) { return make_expr(Op::logical_not, {a}); }
Expr operator~(const Expr& a) { return make_expr(Op::bit_not, {a}); }
Expr operator+(const Expr& a, const Expr& b) { return make_expr(Op::add, {a, b}); }
Expr operator-(const Expr& a, const Expr& b) { return make_expr(Op::sub, {a, b}); }
Expr operator*(const Expr& a, const Expr& b) { return make_expr(Op::mul, {a, b}); }
Expr operator/(const Expr& a, const Expr& b) { return make_expr(Op::div, {a, b}); }
Expr operator%(const Expr& a, const Expr& b) { return make_expr(Op::rem, {a, b}); }
Expr operator==(const Expr& a, const Expr& b) { return make_expr(Op::eq, {a, b}); }
Expr operator!=(const Expr& a, const Expr& b) { return make_expr(Op::ne, {a, b}); }
Expr operator<(const Expr& a, const Expr& b) { return make_expr(Op::lt, {a, b}); }
Expr operator<=(const Expr& a, const Expr& b) { return make_expr(Op::le, {a, b}); }
Expr operator>(const Expr& a, const Expr& b) { return make_expr(Op::gt, {a, b}); }
Expr operator>=(const Expr& a, const Expr& b) { return make_expr(Op::ge, {a, b}); }
Expr operator&&(const Expr& a, const Expr& b) { return make_expr(Op::logical_and, {a, b}); }
Expr operator||(const Expr& a, const Expr& b) { return make_expr(Op::logical_or, {a, b}); }
Expr operator&(const Expr& a, const Expr& b) { return make_expr(Op::bit_and, {a, b}); }
Expr operator|(const Expr& a, const Expr& b) { return make_expr(Op::bit_or, {a, b}); }
Expr operator^(const Expr& a, const Expr& b) { return make_expr(Op::bit_xor, {a, b}); }
Expr operator<<(const Expr& a, const Expr& count) { return make_expr(Op::shl, {a, count}); }
Expr operator>>(const Expr& a, const Expr& count) { return make_expr(Op::shr, {a, count}); }

}  // namespace weft
