#pragma once

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/jit.hpp"

namespace weft::detail {

/// Settles one of Body::unproved_races for a call, whose indices are known to be in bounds.
void check_collisions(const Body& body, const Invocation& on_host, int field);

}  // namespace weft::detail
