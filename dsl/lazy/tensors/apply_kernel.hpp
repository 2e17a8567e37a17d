#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "weft/dsl/lazy/tensors/tensor.hpp"
#include "weft/jit/kernel.hpp"

namespace weft {

/// `{field, tensor}`, whose last axes are the field's components, or `{symbol, number or tensor of rank 0}`.
struct TensorArgument {
  std::variant<Field, Symbol> parameter;
  Tensor value;
};

/// Calls a kernel within a graph. It writes into copies of the tensors given. Returns those copies and its reductions,
/// by name.
std::map<std::string, Tensor> apply_kernel(const Kernel& kernel, const std::vector<TensorArgument>& arguments);

}  // namespace weft
