#include "weft/dsl/text/operation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "weft/ir/call/overlap.hpp"
#include "weft/ir/core/float_mode.hpp"
#include "weft/ir/formula/expr_node.hpp"
#include "weft/ir/kernel/arithmetic.hpp"

namespace weft::detail::text {
namespace {

/// Where C++ would overflow or truncate without a word, this refuses.
std::optional<Scalar> exact_integer(Op op, WideInt a, WideInt b, const Span& where) {
  WideInt result = 0;
  bool overflows = false;
  switch (op) {
    case Op::neg: result = -a; break;
    case Op::add: result = a + b; break;
    case Op::sub: result = a - b; break;
    case Op::mul: overflows = __builtin_mul_overflow(a, b, &result); break;
    case Op::div:
      if (b == 0 || a % b != 0) {
        fail_at(where, excerpt(where.text()), " divides integers, and the result is not whole; ",
                fmt::format("write {0}.0 / {1} for a fraction, or floor_div({0}, {1}) to round down", a, b));
      }
      result = a / b;
      break;
    default: return std::nullopt;
  }
  if (overflows || result < INT64_MIN || result > UINT64_MAX) {
    fail_at(where, excerpt(where.text()), " does not fit in 64 bits; write one of the numbers as a float");
  }
  return result > INT64_MAX ? Scalar(static_cast<std::uint64_t>(result)) : Scalar(static_cast<std::int64_t>(result));
}

/// As in a formula, numbers do not become 0 or infinity for want of range.
void check_range(Op op, std::span<const Scalar> operands, Scalar result, const Span& where) {
  const auto is_ordinary = [](Scalar number) { return number.as<double>() != 0 && std::isfinite(number.as<double>()); };
  if (result.dtype() != f64 || !std::ranges::all_of(operands, is_ordinary)) return;
  const bool only_scales = op == Op::mul || op == Op::div || op == Op::pow;
  if (!std::isinf(result.as<double>()) && (result.as<double>() != 0 || !only_scales)) return;
  fail_at(where, excerpt(where.text()), " would become ", result, " in 'f64'; scale the problem, or write ", result);
}

std::optional<Scalar> fold_numbers(Op op, std::span<const Value> operands, const Span& where) {
  std::array<Scalar, 3> numbers{};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].get<Scalar>() == nullptr) return std::nullopt;
    numbers[i] = *operands[i].get<Scalar>();
  }
  const auto any_is = [&](DType type) { return std::ranges::count(numbers, type, &Scalar::dtype) > 0; };
  const auto computed_in = [&](DType type) {
    const FloatModeScope mode(false);
    const Scalar result = evaluate(op, numbers[0].cast(type), numbers[1].cast(type), numbers[2].cast(type));
    check_range(op, std::span(numbers).first(operands.size()), result, where);
    return result;
  };
  switch (info(op).kind) {
    case OpKind::special: return std::nullopt;
    case OpKind::exact:
    case OpKind::math: return computed_in(f64);
    case OpKind::logical: return computed_in(boolean);
    case OpKind::integer:
    case OpKind::bitwise:
      if (any_is(f64) || any_is(boolean)) return std::nullopt;
      break;
    default:
      if (any_is(f64)) return computed_in(f64);
  }
  if (const auto exact = exact_integer(op, widest(numbers[0]), widest(numbers[1]), where)) return exact;
  return any_is(u64) ? std::nullopt : std::optional(computed_in(i64));
}

}  // namespace

Value operate(Op op, std::span<const Value> operands, const Span& where) {
  if (const std::optional<Scalar> number = fold_numbers(op, operands, where)) return {*number, where};
  std::vector<Expr> formulas;
  for (const Value& operand : operands) formulas.push_back(as<Expr>(operand));
  return {make_expr(op, std::move(formulas)), where};
}

}  // namespace weft::detail::text
