// The types of results, as in NumPy 2.
#pragma once

#include <span>

#include "weft/dsl/lazy/tensors/tensor.hpp"

namespace weft::detail {

DType promoted_type(std::span<const Tensor> operands);

/// The narrowest float type that holds the type's values, or else f64.
DType float_type_for(DType type);

/// The tensor in a type that it was promoted to. It is an error if a plain integer does not fit.
Tensor promoted_to(DType type, const Tensor& value);

/// `cast` for use within other operations.
Tensor converted_to(DType type, const Tensor& value);

}  // namespace weft::detail
