#pragma once

#include "weft/ir/formula/expr.hpp"

namespace weft::tool {

/// Whether a quotient of integers, or an integer computed from one, becomes a float within the formula or when that is
/// stored as `stored`. A remainder, an operation on bits, a comparison, an index and a cast to an integer each show
/// that an integer was meant.
bool integer_division_ends_in_float(const Expr& formula, DType stored);

}  // namespace weft::tool
