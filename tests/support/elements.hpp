// Reading, writing and comparing elements whose type is only known at run time.
#pragma once

#include <functional>

#include "weft/ir/core/buffer.hpp"
#include "weft/ir/core/scalar.hpp"

namespace weft::test {

/// Visits every point of the box, with dimension 0 fastest.
void for_each_point(const Box& box, const std::function<void(const Index&)>& visit);

Scalar read_element(const Buffer& buffer, const Index& element);

/// Casts the value to the buffer's type.
void write_element(const Buffer& buffer, const Index& element, Scalar value);

/// Whether type and bits are equal. All NaNs of a type count as one.
bool same_bits(Scalar a, Scalar b);

/// The distance of an f32 or f64 from the exact value, in units of its last place. Infinite if only one is a NaN.
double ulps_from(Scalar value, long double exact);

}  // namespace weft::test
