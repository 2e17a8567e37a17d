#pragma once

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/jit.hpp"

namespace weft::detail {

/// Settles Body::unproved_races for one call, whose indices are known to be in bounds.
void check_collisions(const Body& body, const Invocation& on_host);

}  // namespace weft::detail
