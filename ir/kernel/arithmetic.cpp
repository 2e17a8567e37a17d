#include "weft/ir/kernel/arithmetic.hpp"

#include <algorithm>
#include <cmath>

#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

[[noreturn]] void fail_undefined(Op op, DType type) { fail(quote(info(op).spelling), " is not defined for ", type); }

template <class T>
bool compare(Op op, T a, T b) {
  switch (op) {
    case Op::eq: return a == b;
    case Op::ne: return a != b;
    case Op::lt: return a < b;
    case Op::le: return a <= b;
    case Op::gt: return a > b;
    default: return a >= b;
  }
}

template <class T>
T float_minimum(T a, T b) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  return a < b || (a == b && std::signbit(a)) ? a : b;
}

template <class T>
T on_floats(Op op, T a, T b, T c) {
#define WEFT_UNARY_CASE(name, accuracy) \
  case Op::name: return static_cast<T>(std::name(static_cast<long double>(a)));
#define WEFT_BINARY_CASE(name, accuracy) \
  case Op::name: return static_cast<T>(std::name(static_cast<long double>(a), static_cast<long double>(b)));
  switch (op) {
    case Op::neg: return -a;
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::div: return a / b;
    case Op::min: return float_minimum(a, b);
    case Op::max: return -float_minimum(-a, -b);
    case Op::abs: return std::abs(a);
    case Op::fma: return std::fma(a, b, c);
    case Op::sqrt: return std::sqrt(a);
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::trunc: return std::trunc(a);
    case Op::round: return std::round(a);
    case Op::rint: return std::rint(a);
    case Op::copysign: return std::copysign(a, b); WEFT_UNARY_MATH(WEFT_UNARY_CASE) WEFT_BINARY_MATH(WEFT_BINARY_CASE);
    default: fail_undefined(op, dtype_of<T>);
  }
#undef WEFT_UNARY_CASE
#undef WEFT_BINARY_CASE
}

/// Holds every integer type's values, so nothing overflows before the result is wrapped.
__extension__ using Exact = __int128;

Exact exact(Scalar value) {
  return is_signed_integer(value.dtype()) ? Exact{static_cast<std::int64_t>(value.bits())} : Exact{value.bits()};
}

Exact floor_quotient(Exact a, Exact b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

Exact on_integers(Op op, DType type, Exact a, Exact b) {
  const auto shifts_all_out = [&] { return b < 0 || b >= Exact{8} * size_of(type); };
  switch (op) {
    case Op::neg: return -a;
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return Exact{static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b)};
    case Op::div: return b == 0 ? 0 : a / b;
    case Op::rem: return b == 0 ? 0 : a % b;
    case Op::floor_div: return b == 0 ? 0 : floor_quotient(a, b);
    case Op::floor_mod: return b == 0 ? 0 : a - floor_quotient(a, b) * b;
    case Op::min: return std::min(a, b);
    case Op::max: return std::max(a, b);
    case Op::abs: return a < 0 ? -a : a;
    case Op::bit_not:
    case Op::logical_not: return type == boolean ? 1 - a : ~a;
    case Op::bit_and:
    case Op::logical_and: return a & b;
    case Op::bit_or:
    case Op::logical_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shl: return shifts_all_out() ? 0 : a << b;
    case Op::shr: return a >> (shifts_all_out() ? 64 : b);
    default: fail_undefined(op, type);
  }
}

template <class T>
Scalar evaluate_floats(Op op, Scalar a, Scalar b, Scalar c) {
  const OpInfo& about = info(op);
  const T second = about.arity > 1 ? b.as<T>() : T{};
  if (about.kind == OpKind::comparison) return compare(op, a.as<T>(), second);
  return on_floats(op, a.as<T>(), second, about.arity > 2 ? c.as<T>() : T{});
}

}  // namespace

Scalar evaluate(Op op, Scalar a, Scalar b, Scalar c) {
  const DType type = a.dtype();
  if (type == f64) return evaluate_floats<double>(op, a, b, c);
  if (type == f32) return evaluate_floats<float>(op, a, b, c);
  if (info(op).kind == OpKind::comparison) return compare(op, exact(a), exact(b));
  return Scalar::from_bits(type, static_cast<std::uint64_t>(on_integers(op, type, exact(a), exact(b))));
}

}  // namespace weft::detail
