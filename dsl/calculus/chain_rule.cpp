#include "weft/dsl/calculus/chain_rule.hpp"

#include <algorithm>
#include <numbers>

#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/formula/expr_node.hpp"

namespace weft::detail {
namespace {

/// Reflects to x >= 1/2 and recurs ten steps up, where the asymptotic series has converged.
Expr digamma(const Expr& x) {
  const Expr reflected = x < 0.5;
  const Expr y = where(reflected, 1 - x, x);
  const Expr z = y + 10;
  const Expr inverse_square = 1 / (z * z);
  Expr series = 1.0 / 12;
  for (const double term : {-691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12}) {
    series = series * inverse_square + term;
  }
  Expr result = log(z) - 0.5 / z - series * inverse_square;
  for (int step = 9; step >= 0; --step) result -= 1 / (y + step);
  return where(reflected, result - std::numbers::pi / tan(std::numbers::pi * (x - rint(x))), result);
}

/// df/dx, where f is a function of x alone.
Expr unary_slope(const Expr& f, const Expr& x) {
  using std::numbers::inv_sqrtpi, std::numbers::ln2, std::numbers::ln10;
  switch (f.node().op) {
    case Op::neg: return -1.0;
    case Op::abs: return where(x > 0, 1.0, where(x < 0, -1.0, 0.0));
    case Op::sqrt: return 0.5 / f;
    case Op::sin: return cos(x);
    case Op::cos: return -sin(x);
    case Op::tan: return 1 + f * f;
    case Op::asin: return 1 / sqrt((1 - x) * (1 + x));
    case Op::acos: return -1 / sqrt((1 - x) * (1 + x));
    case Op::atan: return 1.0 / (1 + x * x);
    case Op::sinh: return cosh(x);
    case Op::cosh: return sinh(x);
    case Op::tanh: return 1 / cosh(x) / cosh(x);
    case Op::asinh: return 1 / hypot(x, 1);
    case Op::acosh: return 1 / (sqrt(x - 1) * sqrt(x + 1));
    case Op::atanh: return 1.0 / ((1 - x) * (1 + x));
    case Op::exp: return f;
    case Op::exp2: return ln2 * f;
    case Op::expm1: return exp(x);
    case Op::log: return 1.0 / x;
    case Op::log2: return 1 / ln2 / x;
    case Op::log10: return 1 / ln10 / x;
    case Op::log1p: return 1.0 / (1 + x);
    case Op::cbrt: return 1 / (3 * f * f);
    case Op::erf: return 2 * inv_sqrtpi * exp(-x * x);
    case Op::erfc: return -2 * inv_sqrtpi * exp(-x * x);
    case Op::tgamma: return f * digamma(x * 1.0);
    case Op::lgamma: return digamma(x * 1.0);
    default: fail("'diff' has no rule for ", quote(info(f.node().op).spelling));
  }
}

bool is_literal_one(const Expr& value) {
  return value.node().op == Op::constant && value.node().as<Scalar>() == Scalar(1.0);
}

Tangent sum_of_partials(const Expr& f, std::span<const Tangent> operands) {
  Tangent sum;
  for (int operand = 0; operand < std::ssize(operands); ++operand) {
    if (!operands[operand]) continue;
    const Expr slope = partial_slope(f, operand);
    // A tangent of 1.0 stays in the product, where it makes an integer slope real.
    const Expr term = is_literal_one(slope) ? *operands[operand] : slope * *operands[operand];
    sum = sum ? *sum + term : term;
  }
  return sum;
}

Expr reduction_tangent(const Expr& f, const Expr& tangent) {
  const ExprNode& node = f.node();
  const auto& [combine, index] = node.as<ReduceOver>();
  const auto reduce = [&, &index = index](Combine how, const Expr& term) {
    return make_expr(Op::reduce, {node.operands[0], node.operands[1], term}, ReduceOver{how, index});
  };
  if (combine == Combine::sum) return reduce(Combine::sum, tangent);
  const Expr slope = reduction_slope(combine, node.operands[2], reduce);
  return reduce(Combine::sum, where(slope == 0, 0.0, slope * tangent));
}

}  // namespace

Expr partial_slope(const Expr& f, int operand) {
  const ExprNode& node = f.node();
  const Expr& a = node.operands[0];
  if (node.operands.size() == 1) return unary_slope(f, a);
  const Expr& b = node.operands[1];
  const bool first = operand == 0;
  switch (node.op) {
    case Op::add: return 1.0;
    case Op::sub: return first ? 1.0 : -1.0;
    case Op::mul: return first ? b : a;
    case Op::fma: return operand == 2 ? 1.0 : node.operands[1 - operand];
    case Op::div: return first ? 1.0 / b : -(f * 1.0) / b;
    case Op::copysign: return where(signbit(a) == signbit(b), 1.0, -1.0);
    case Op::pow: return first ? where(b == 0, 0.0, b * pow(a, b - 1.0)) : where(f == 0, 0.0, f * log(a));
    case Op::atan2: return (first ? b / hypot(a, b) : -(a / hypot(a, b))) / hypot(a, b);
    case Op::hypot: return (first ? a : b) / f;
    case Op::fmod:
    case Op::remainder: return first ? 1.0 : rint((f - a) / b);
    default: fail("'diff' has no rule for ", quote(info(node.op).spelling));
  }
}

std::optional<Expr> takes_first(const Expr& value) {
  const std::vector<Expr>& in = value.node().operands;
  switch (value.node().op) {
    case Op::select: return in[0];
    case Op::min: return in[0] <= in[1];
    case Op::max: return in[0] >= in[1];
    default: return std::nullopt;
  }
}

Expr reduction_slope(Combine combine, const Expr& term, const std::function<Expr(Combine, const Expr&)>& reduce) {
  if (combine == Combine::sum) return 1.0;
  if (combine == Combine::product) {
    // A factor of 0 cannot be divided out. It alone has a slope, if it is the only one.
    const Expr zero = term == 0;
    const Expr zeros = reduce(Combine::sum, cast(i64, zero));
    const Expr others = reduce(Combine::product, where(zero, 1.0, term));
    return where(zero, where(zeros == 1, others, 0.0), where(zeros == 0, others / term, 0.0));
  }
  // Terms that tie for the minimum or maximum share it.
  const Expr ties = term == reduce(combine, term);
  return where(ties, 1.0 / max(reduce(Combine::sum, cast(i64, ties)), 1), 0.0);
}

bool is_smooth_in(const Expr& value, int operand) {
  const ExprNode& node = value.node();
  switch (node.op) {
    case Op::shift:
    case Op::tagged:
    case Op::physical:
    case Op::fma:
    case Op::sqrt: return true;
    case Op::cast: return is_float(node.as<DType>());
    case Op::select: return operand > 0;
    case Op::copysign: return operand == 0;
    case Op::reduce: {
      const Combine combine = node.as<ReduceOver>().combine;
      return operand == 2 && combine != Combine::any && combine != Combine::all;
    }
    default: return info(node.op).kind == OpKind::arithmetic || info(node.op).kind == OpKind::math;
  }
}

Tangent chain_rule(const Expr& value, std::span<const Tangent> operands) {
  if (std::ranges::none_of(operands, &Tangent::has_value)) return std::nullopt;
  const ExprNode& node = value.node();
  const auto of = [&](std::size_t operand) { return operands[operand].value_or(0.0); };
  if (const std::optional<Expr> first = takes_first(value))
    return where(*first, of(operands.size() - 2), of(operands.size() - 1));
  switch (node.op) {
    case Op::tagged: return of(0);
    case Op::physical: return make_expr(node.op, {of(0)}, node.payload);
    case Op::shift: return shift(of(0), node.as<Index>());
    case Op::cast: return cast(loaded_type(node.as<DType>()), of(0));
    case Op::reduce: return reduction_tangent(value, of(2));
    default: return sum_of_partials(value, operands);
  }
}

}  // namespace weft::detail
