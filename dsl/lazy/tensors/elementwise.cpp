#include "weft/dsl/lazy/tensors/elementwise.hpp"

#include <algorithm>
#include <array>

#include "weft/dsl/lazy/tensors/promotion.hpp"
#include "weft/dsl/lazy/tensors/tensor_node.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/arithmetic.hpp"

namespace weft {
namespace detail {
namespace {

bool all_weak(std::span<const Tensor> operands) {
  return std::ranges::all_of(operands, [](const Tensor& operand) { return operand.node().weak; });
}

/// One operation of formulas in the given type. Numbers are worked out at once.
Tensor applied_in(DType type, Op op, std::vector<Tensor> operands) {
  const Index shape = broadcast_shape(info(op).spelling, operands);
  const bool weak = all_weak(operands);
  const DType result = info(op).kind == OpKind::comparison ? boolean : type;
  for (Tensor& operand : std::span(operands).subspan(op == Op::select ? 1 : 0)) operand = promoted_to(type, operand);
  if (!std::ranges::all_of(operands, [](const Tensor& operand) { return operand.node().is_known_number(); })) {
    return make_tensor(graph::Apply{op}, shape, result, std::move(operands), weak);
  }
  if (op == Op::select)
    return number_tensor(operands[operands[0].node().number.bits() != 0 ? 1 : 2].node().number, weak);
  const auto number = [&](const Tensor& operand) { return operand.node().number.cast(loaded_type(type)); };
  return number_tensor(evaluate(op, number(operands.front()), number(operands.back())).cast(result), weak);
}

[[noreturn]] void refuse_type(Op op, DType type, std::string_view remedy) {
  fail(quote(info(op).spelling), " does not take tensors of ", type, "; ", remedy);
}

Tensor truth_of(const Tensor& value) {
  if (value.dtype() == boolean) return value;
  return applied_in(value.dtype(), Op::ne, {value, 0});
}

Tensor compared(Op op, const Tensor& a, const Tensor& b) {
  const DType type = promoted_type(std::array{a, b});
  const bool holds_both = is_integer(type) && !a.node().weak && !b.node().weak;
  if (holds_both || !is_integer(a.dtype()) || !is_integer(b.dtype())) return applied_in(type, op, {a, b});
  // Integers compare exactly, even where no type holds both.
  if (a.dtype() != u64 && b.dtype() != u64) return applied_in(i64, op, {a, b});
  if (a.dtype() == b.dtype()) return applied_in(u64, op, {a, b});
  const bool is_first_narrow = b.dtype() == u64;
  const Tensor is_negative = applied_in(i64, Op::lt, {is_first_narrow ? a : b, 0});
  const Tensor if_negative = applied_in(i64, op, {is_first_narrow ? 0 : 1, is_first_narrow ? 1 : 0});
  return applied_in(boolean, Op::select,
                    {is_negative, if_negative, applied_in(u64, op, {converted_to(u64, a), converted_to(u64, b)})});
}

/// Python's division of floats with a remainder, step by step as NumPy rounds it.
Tensor floored(DType type, Op op, const Tensor& a, const Tensor& b) {
  const auto in_type = [&](Op step, std::vector<Tensor> operands) {
    return applied_in(type, step, std::move(operands));
  };
  const Tensor rest = in_type(Op::fmod, {a, b});
  const Tensor is_exact = in_type(Op::eq, {rest, 0});
  const Tensor signs_differ = applied_in(boolean, Op::ne, {in_type(Op::lt, {rest, 0}), in_type(Op::lt, {b, 0})});
  if (op == Op::floor_mod) {
    const Tensor moved = in_type(Op::select, {signs_differ, in_type(Op::add, {rest, b}), rest});
    return in_type(Op::select, {is_exact, in_type(Op::copysign, {0, b}), moved});
  }
  const Tensor ratio = in_type(Op::div, {a, b});
  const Tensor whole = in_type(Op::div, {in_type(Op::sub, {a, rest}), b});
  const Tensor goes_down = applied_in(boolean, Op::gt, {signs_differ, is_exact});
  const Tensor lowered = in_type(Op::select, {goes_down, in_type(Op::sub, {whole, 1}), whole});
  const Tensor down = in_type(Op::floor, {lowered});
  const Tensor is_nearer_up = in_type(Op::gt, {in_type(Op::sub, {lowered, down}), 0.5});
  const Tensor nearest = in_type(Op::select, {is_nearer_up, in_type(Op::add, {down, 1}), down});
  return in_type(Op::select, {in_type(Op::eq, {b, 0}), ratio, in_type(Op::copysign, {nearest, ratio})});
}

/// By repeated squaring. Where the exponent is a known number, only its set bits cost anything.
Tensor raised_integer(DType type, const Tensor& base, const Tensor& exponent) {
  const auto in_type = [&](Op step, std::vector<Tensor> operands) {
    return applied_in(type, step, std::move(operands));
  };
  Tensor rest = in_type(Op::add, {exponent, 0});
  const bool is_known = rest.node().is_known_number();
  if (is_signed_integer(type)) {
    const graph::Bounded bounds{0, INT64_MAX, graph::Bounded::Use::exponent};
    if (is_known) graph::check_range(bounds, type, rest.node().number, rest.node().number);
    if (!is_known) rest = make_tensor(bounds, rest.shape(), type, {rest}, rest.node().weak);
  }
  Tensor result = in_type(Op::add, {in_type(Op::mul, {base, 0}), 1});
  Tensor square = base;
  for (int bit = 0; bit < 8 * size_of(type); ++bit) {
    const Tensor is_set = truth_of(in_type(Op::bit_and, {rest, 1}));
    const Tensor product = in_type(Op::mul, {result, square});
    if (!is_known) result = in_type(Op::select, {is_set, product, result});
    if (is_known && is_set.node().number.bits() != 0) result = product;
    square = in_type(Op::mul, {square, square});
    rest = in_type(Op::shr, {rest, 1});
  }
  return result;
}

Tensor raised(DType type, const Tensor& base, const Tensor& exponent) {
  const TensorNode& power = exponent.node();
  if (power.is_known_number() && power.number.as<double>() == 2) return applied_in(type, Op::mul, {base, base});
  if (power.is_known_number() && power.number.as<double>() == 0.5) return applied_in(type, Op::sqrt, {base});
  return is_float(type) ? applied_in(type, Op::pow, {base, exponent}) : raised_integer(type, base, exponent);
}

/// The narrowest that holds each operand.
DType float_type_of(std::span<const Tensor> operands) {
  if (all_weak(operands)) return f64;
  const auto is_firm_integer = [](const Tensor& operand) {
    return !operand.node().weak && is_integer(operand.dtype());
  };
  if (!std::ranges::all_of(operands, is_firm_integer)) return float_type_for(promoted_type(operands));
  return std::max(float_type_for(operands.front().dtype()), float_type_for(operands.back().dtype()));
}

Tensor unary_result(Op op, const Tensor& a) {
  const DType type = a.dtype();
  switch (op) {
    case Op::logical_not: return applied_in(boolean, op, {truth_of(a)});
    case Op::bit_not:
      if (is_float(type)) refuse_type(op, type, "cast them to integers");
      return applied_in(type, type == boolean ? Op::logical_not : op, {a});
    case Op::neg:
      if (type == boolean) refuse_type(op, type, "write '!'");
      return applied_in(type, op, {a});
    case Op::abs: return is_float(type) || is_signed_integer(type) ? applied_in(type, op, {a}) : a;
    case Op::floor:
    case Op::ceil:
    case Op::trunc: return is_float(type) ? applied_in(type, op, {a}) : a;
    case Op::round: return is_integer(type) ? a : unary_result(Op::rint, a);
    default: return applied_in(float_type_of({&a, 1}), op, {a});
  }
}

Tensor binary_result(Op op, const Tensor& a, const Tensor& b) {
  const std::array operands{a, b};
  broadcast_shape(info(op).spelling, operands);
  const DType type = promoted_type(operands);
  const DType number = type != boolean ? type : all_weak(operands) ? i64 : i8;
  switch (op) {
    case Op::add:
    case Op::max: return applied_in(type, type == boolean ? Op::logical_or : op, {a, b});
    case Op::mul:
    case Op::min: return applied_in(type, type == boolean ? Op::logical_and : op, {a, b});
    case Op::sub:
      if (type == boolean) refuse_type(op, type, "write '^', or cast them to integers");
      return applied_in(type, op, {a, b});
    case Op::div: return applied_in(is_float(type) ? type : f64, op, {a, b});
    case Op::remainder: return binary_result(Op::floor_mod, a, b);
    case Op::floor_div:
    case Op::floor_mod: return is_float(type) ? floored(type, op, a, b) : applied_in(number, op, {a, b});
    case Op::fmod: return applied_in(number, is_float(type) ? op : Op::rem, {a, b});
    case Op::pow: return raised(number, a, b);
    case Op::logical_and:
    case Op::logical_or: return applied_in(boolean, op, {truth_of(a), truth_of(b)});
    default: break;
  }
  const OpKind kind = info(op).kind;
  if (kind == OpKind::comparison) return compared(op, a, b);
  if (kind == OpKind::exact || kind == OpKind::math) return applied_in(float_type_of(operands), op, {a, b});
  if (is_float(type)) refuse_type(op, type, "cast them to integers");
  return applied_in(kind == OpKind::bitwise ? type : number, op, {a, b});
}

}  // namespace

Tensor elementwise(Op op, const Tensor& a) { return finished(unary_result(op, a)); }
Tensor cast_elements(DType type, const Tensor& value) { return finished(converted_to(type, value)); }

Tensor elementwise(Op op, const Tensor& a, const Tensor& b) {
  const Tensor result = binary_result(op, a, b);
  if (info(op).kind == OpKind::comparison) result.node().compares = true;
  return finished(result);
}

Tensor unchained_comparison(Op op, const Tensor& a, const Tensor& b) {
  if (a.node().compares && b.dtype() != boolean) {
    fail("the left side of ", quote(info(op).spelling), " is itself a comparison; write a < b < c as a < b && b < c");
  }
  return elementwise(op, a, b);
}

Tensor select_elements(const Tensor& condition, const Tensor& if_true, const Tensor& if_false) {
  return finished(
      applied_in(promoted_type(std::array{if_true, if_false}), Op::select, {truth_of(condition), if_true, if_false}));
}

}  // namespace detail

Tensor clip(const Tensor& value, const Tensor& lowest, const Tensor& highest) {
  return detail::elementwise(detail::Op::min, detail::binary_result(detail::Op::max, value, lowest), highest);
}

Tensor sign(const Tensor& a) {
  if (a.dtype() == boolean) detail::fail("'sign' does not take tensors of ", a.dtype(), "; cast them to integers");
  const Tensor sign_or_nan = where(a > 0, 1, where(a == 0, 0, a));
  return is_unsigned_integer(a.dtype()) ? sign_or_nan : where(a < 0, -1, sign_or_nan);
}

}  // namespace weft
