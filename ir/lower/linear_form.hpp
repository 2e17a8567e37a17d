#pragma once

#include "weft/ir/kernel/body_builder.hpp"

namespace weft::detail {

/// Splits an integer node into multiples of the coordinates, a constant and the rest. Equal sums give equal subscripts
/// however they were written. With a `modulus`, the result need only be congruent, which sees through `%` and `&`.
Subscript linear_form(BodyBuilder& builder, NodeId value, std::int64_t modulus = 0);

}  // namespace weft::detail
