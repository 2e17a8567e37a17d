#pragma once

#include "weft/ir/core/scalar.hpp"

namespace weft::detail {

/// Whether a number that is neither 0 nor infinite becomes so in a float type. A denormal counts as a number, even in
/// a mode that flushes it.
bool is_lost_in(DType type, Scalar value);

}  // namespace weft::detail
