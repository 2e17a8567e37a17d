// Powers with a constant exponent, as exact operations that are far quicker than `pow` and no less accurate than it
// promises. So they also have the same bits on every device.
//
//   pow(x, 3)      x * x * x
//   pow(x, 1.5)    abs(x) * sqrt(x), with the signs that `pow` gives at -0 and -inf
//   pow(x, -12)    products of 1 / x that carry their rounding errors along
//
// Thirds are not among them: the nearest float is no third, and for a large x that shows by a hundred ulp.
#pragma once

#include "weft/ir/kernel/body_builder.hpp"
#include "weft/ir/kernel/config.hpp"

namespace weft::detail {

/// Nothing if the exponent has no such form.
std::optional<NodeId> constant_power(BodyBuilder& builder, NodeId base, NodeId exponent, Math math);

}  // namespace weft::detail
