// Looks at arrays of any type on the host.
#pragma once

#include <utility>

#include "weft/ir/core/scalar.hpp"
#include "weft/runtime/array.hpp"

namespace weft::detail::graph {

/// The element at a position in an order with axis 0 fastest.
Index element_at(const Index& shape, std::int64_t position);

/// For arrays of rank 0.
Scalar single_element(const Array& array);
void set_single_element(const Array& array, Scalar value);

/// The lowest and the highest element of an array of integers that is not empty.
std::pair<Scalar, Scalar> integer_range(const Array& array);

}  // namespace weft::detail::graph
