#include "weft/dsl/lazy/tensors/promotion.hpp"

#include <algorithm>
#include <optional>

#include "weft/dsl/lazy/tensors/tensor_node.hpp"
#include "weft/ir/core/float_range.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

int category_of(DType type) { return is_float(type) ? 2 : is_integer(type) ? 1 : 0; }

DType common_type_of(DType a, DType b) {
  if (a > b) std::swap(a, b);  // booleans, signed and unsigned integers, floats
  if (a == b || a == boolean) return b;
  if (is_float(b)) {
    const DType other = size_of(a) == 1 ? b : float_type_for(a);
    return other == b ? b : std::max({other, b, f32});
  }
  if (is_signed_integer(a) == is_signed_integer(b)) return b;
  return b == u64 ? f64 : integer_type(std::max(size_of(a), 2 * size_of(b)), true);
}

}  // namespace

DType float_type_for(DType type) {
  if (is_float(type)) return type;
  return size_of(type) == 1 ? f16 : size_of(type) == 2 ? f32 : f64;
}

DType promoted_type(std::span<const Tensor> operands) {
  std::optional<DType> firm;
  DType weak = boolean;
  for (const Tensor& operand : operands) {
    if (operand.node().weak) {
      weak = std::max(weak, operand.dtype());
    } else {
      firm = common_type_of(firm.value_or(operand.dtype()), operand.dtype());
    }
  }
  return firm && category_of(*firm) >= category_of(weak) ? *firm : weak;
}

Tensor converted_to(DType type, const Tensor& value) {
  const TensorNode& node = value.node();
  if (type == node.dtype && !node.weak) return value;
  if (node.is_known_number()) return number_tensor(node.number.cast(type), false);
  return make_tensor(graph::Apply{Op::cast}, node.shape, type, {value});
}

Tensor promoted_to(DType type, const Tensor& value) {
  const TensorNode& node = value.node();
  if (type == node.dtype) return value;
  if (node.weak && node.is_known_number() && is_lost_in(type, node.number)) {
    fail("the number ", node.number, " would become ", node.number.cast(type), " in ", quote(name_of(type)),
         ", the type of the tensor that it meets; widen that with 'cast', or scale the problem");
  }
  if (!node.weak || !is_integer(node.dtype) || !is_integer(type)) return converted_to(type, value);
  const auto end_of_range = [&](Combine reduction) {
    return identity_of(reduction, type).fitted(i64).value_or(INT64_MAX).as<std::int64_t>();
  };
  const graph::Bounded bounds{end_of_range(Combine::max), end_of_range(Combine::min)};
  if (!node.is_known_number()) return make_tensor(bounds, {}, type, {value});
  graph::check_range(bounds, type, node.number, node.number);
  return converted_to(type, value);
}

}  // namespace weft::detail
