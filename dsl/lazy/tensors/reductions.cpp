#include "weft/dsl/lazy/tensors/reductions.hpp"

#include <array>

#include "weft/dsl/lazy/tensors/contraction.hpp"
#include "weft/dsl/lazy/tensors/elementwise.hpp"
#include "weft/dsl/lazy/tensors/promotion.hpp"
#include "weft/dsl/lazy/tensors/shaping.hpp"
#include "weft/ir/core/message.hpp"

namespace weft {
namespace detail {
namespace {

struct ReducerInfo {
  std::string_view name;
  Combine combine;
};

constexpr std::array<ReducerInfo, 7> reducers{{{"sum", Combine::sum},
                                               {"prod", Combine::product},
                                               {"mean", Combine::sum},
                                               {"min", Combine::min},
                                               {"max", Combine::max},
                                               {"any", Combine::any},
                                               {"all", Combine::all}}};

DType reduced_type(Reducer reducer, DType type) {
  if (reducer == Reducer::any || reducer == Reducer::all) return boolean;
  if (reducer == Reducer::min || reducer == Reducer::max || is_float(type)) return type;
  if (reducer == Reducer::mean) return f64;
  return is_unsigned_integer(type) ? u64 : i64;
}

[[noreturn]] void refuse_empty_axis(std::string_view name, const Tensor& a) {
  fail(quote(name), " needs at least one element, but a reduced axis of the shape ", a.shape(), " is empty");
}

Tensor position_of_extreme(Reducer reducer, const Tensor& a, std::optional<int> axis) {
  const std::string_view name = reducer == Reducer::min ? "argmin" : "argmax";
  const Axes along = axis ? Axes(axis_number(name, *axis, a.rank())) : Axes(whole_window(a.rank()).axes);
  const std::int64_t extent = axis ? a.shape()[static_cast<int>(along.list()[0])] : a.size();
  if (extent == 0) refuse_empty_axis(name, a);
  const Tensor is_extreme = a == reduce_axes(reducer, a, &along, true) || isnan(a);
  const Tensor ramp = make_tensor(graph::Ramp{}, {extent}, i64, {});
  // The positions take the tensor's shape. Flattening the tensor instead would read it against its order in memory.
  const Tensor positions = axis ? window_of(ramp, a.shape(), {along.list(), {0}, {1}}) : reshape(ramp, a.shape());
  return min(where(is_extreme, positions, extent), along);
}

}  // namespace

Tensor contracted(graph::Contract contract, const Index& shape, DType type, std::vector<Tensor> operands) {
  if (type == boolean) {
    const bool needs_all = contract.combine == Combine::min || contract.combine == Combine::all;
    contract.combine = needs_all ? Combine::all : Combine::any;
  }
  if (contract.lengths.product() == 0) {
    // A view of the identity, in the operands' context.
    const Tensor nothing = make_tensor(contract, {0}, type, std::move(operands));
    const Tensor identity = number_tensor(identity_of(contract.combine, type), false);
    Tensor result = make_tensor(graph::Window{}, shape, type, {identity});
    result.node().context = nothing.node().context;
    return result;
  }
  // Matrix products of the usual sizes keep the speed of f32, in which longer sums would lose their small terms.
  constexpr std::int64_t longest_narrow_contraction = 4096;
  const bool is_long_sum = contract.combine == Combine::sum && contract.lengths.product() > longest_narrow_contraction;
  const DType working = is_float(type) && is_long_sum ? f64 : loaded_type(type);
  for (Tensor& operand : operands) operand = converted_to(working, promoted_to(type, operand));
  return converted_to(type, make_tensor(std::move(contract), shape, working, std::move(operands)));
}

Tensor reduce_axes(Reducer reducer, const Tensor& a, const Axes* axes, bool keep_axes) {
  const auto& [name, combine] = reducers[static_cast<std::size_t>(reducer)];
  const std::vector<bool> reduced = axes != nullptr ? listed_axes(name, *axes, a.rank()) : std::vector(a.rank(), true);
  const auto rank = static_cast<int>(keep_axes ? a.rank() : std::ranges::count(reduced, false));
  graph::Contract contract{combine, {}, {Index{}}};
  Index shape;
  for (int axis = 0; axis < a.rank(); ++axis) {
    contract.labels[0].push_back(reduced[axis] ? rank + contract.lengths.size() : shape.size());
    (reduced[axis] ? contract.lengths : shape).push_back(a.shape()[axis]);
    if (reduced[axis] && keep_axes) shape.push_back(1);
  }
  const std::int64_t count = contract.lengths.product();
  if (count == 0 && (reducer == Reducer::min || reducer == Reducer::max)) refuse_empty_axis(name, a);
  // NumPy keeps long sums accurate by adding in pairs. Adding in order needs the wider type for that.
  constexpr std::int64_t longest_narrow_sum = 16;
  const DType type = reduced_type(reducer, a.dtype());
  const DType working =
      is_float(type) && combine == Combine::sum && count > longest_narrow_sum ? f64 : loaded_type(type);
  Tensor result = contracted(contract, shape, working, {converted_to(working, a)});
  if (reducer == Reducer::mean) {
    result = make_tensor(graph::Apply{Op::div}, shape, working, {result, promoted_to(working, count)});
  }
  return finished(converted_to(type, result));
}

}  // namespace detail

Tensor cumsum(const Tensor& a, std::optional<int> axis) {
  const Tensor terms = axis ? a : detail::reshaped_to(a, {a.size()});
  const int along = detail::axis_number("cumsum", axis.value_or(0), terms.rank());
  const DType type = detail::reduced_type(detail::Reducer::sum, a.dtype());
  const DType working = is_float(type) ? f64 : type;
  Tensor sums = detail::converted_to(working, terms);
  if (terms.shape()[along] > 1) sums = detail::make_tensor(detail::graph::Scan{along}, terms.shape(), working, {sums});
  return detail::finished(detail::converted_to(type, sums));
}

Tensor argmin(const Tensor& a, std::optional<int> axis) {
  return detail::position_of_extreme(detail::Reducer::min, a, axis);
}
Tensor argmax(const Tensor& a, std::optional<int> axis) {
  return detail::position_of_extreme(detail::Reducer::max, a, axis);
}

}  // namespace weft
