#pragma once

#include <vector>

#include "weft/dsl/lazy/tensors/tensor_node.hpp"

namespace weft::detail {

/// A Contract of the given type, for operands of any type and for any lengths.
Tensor contracted(graph::Contract contract, const Index& shape, DType type, std::vector<Tensor> operands);

}  // namespace weft::detail
