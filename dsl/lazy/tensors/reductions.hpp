// NumPy's reductions and products. Without axes, a reduction takes them all.
#pragma once

#include <concepts>
#include <optional>
#include <string_view>
#include <vector>

#include "weft/dsl/lazy/tensors/tensor.hpp"

namespace weft {
namespace detail {
enum class Reducer : std::uint8_t { sum, prod, mean, min, max, any, all };
Tensor reduce_axes(Reducer reducer, const Tensor& a, const Axes* axes, bool keep_axes);
}  // namespace detail

struct ReduceOptions {
  bool keepdims = false;  ///< the reduced axes stay, with a size of 1
};

// Templates, so that `min(1, 2)` is still a formula.
#define WEFT_TENSOR_REDUCTION(name)                                                \
  template <std::same_as<Tensor> T>                                                \
  Tensor name(const T& a) {                                                        \
    return detail::reduce_axes(detail::Reducer::name, a, nullptr, false);          \
  }                                                                                \
  template <std::same_as<Tensor> T>                                                \
  Tensor name(const T& a, const Axes& axes, ReduceOptions options = {}) {          \
    return detail::reduce_axes(detail::Reducer::name, a, &axes, options.keepdims); \
  }

WEFT_TENSOR_REDUCTION(sum)
WEFT_TENSOR_REDUCTION(prod)
WEFT_TENSOR_REDUCTION(mean)
WEFT_TENSOR_REDUCTION(min)  // of two tensors: `minimum`
WEFT_TENSOR_REDUCTION(max)  // of two tensors: `maximum`
WEFT_TENSOR_REDUCTION(any)
WEFT_TENSOR_REDUCTION(all)

#undef WEFT_TENSOR_REDUCTION

/// The first position of the extreme or of a NaN. Without an axis, it counts with the last axis fastest.
Tensor argmin(const Tensor& a, std::optional<int> axis = {});
Tensor argmax(const Tensor& a, std::optional<int> axis = {});

/// The running sums along an axis, in the type of `sum`. Without an axis, the tensor is taken as one flat row.
Tensor cumsum(const Tensor& a, std::optional<int> axis = {});

/// Sums products over the letters that the result lacks: `einsum("ij,ej->ei", matrix, u)`.
Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands);

template <std::convertible_to<Tensor>... More>
Tensor einsum(std::string_view subscripts, const Tensor& first, const More&... more) {
  return einsum(subscripts, std::vector<Tensor>{first, Tensor(more)...});
}

Tensor matmul(const Tensor& a, const Tensor& b);

}  // namespace weft
