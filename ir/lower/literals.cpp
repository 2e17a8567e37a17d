#include "weft/ir/lower/literals.hpp"

#include <cmath>

#include "weft/ir/core/float_range.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail {

Scalar literal_in(DType type, Scalar value, bool is_cast) {
  const std::optional<Scalar> fitted = value.fitted(type);
  if (!fitted) {
    fail("the number ", value, " does not fit ", quote(name_of(type)),
         ", the type that it meets; widen that, or write cast(", type, ", ", value, ") to wrap it");
  }
  if (!is_cast && is_lost_in(type, value)) {
    fail("the number ", value, " would become ", *fitted, " in ", quote(name_of(type)),
         ", the type that it meets; widen that, scale the problem, or write cast(", type,
         ", ...) around it, or around its lookup, to round it");
  }
  return *fitted;
}

void check_folded(const BodyBuilder& builder, Op op, std::span<const NodeId> operands, NodeId result, bool flushes) {
  const std::optional<Scalar> folded = builder.constant_value(result);
  if (!folded || !is_float(folded->dtype()) || info(op).kind == OpKind::special) return;
  std::string numbers;
  for (const NodeId operand : operands) {
    const auto number = builder.constant_value(operand).value_or(Scalar(0)).as<double>();
    if (number == 0 || !std::isfinite(number)) return;
    numbers += concat(numbers.empty() ? "" : " and ", *builder.constant_value(operand));
  }
  const bool only_scales = op == Op::mul || op == Op::div || op == Op::pow;
  if (!std::isinf(folded->as<double>()) && (folded->as<double>() != 0 || !only_scales || flushes)) return;
  fail(quote(info(op).spelling), " of the numbers ", numbers, " would become ", *folded, " in ",
       quote(name_of(folded->dtype())), ", the type that they meet; widen that, or scale the problem");
}

}  // namespace weft::detail
