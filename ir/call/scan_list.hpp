#pragma once

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/jit.hpp"

namespace weft::detail {

/// Whether a quick scan of the index list proves all that `check_bounds` and `check_collisions` ask. If it does not,
/// they decide and name the row.
bool list_scan_passes(const Body& body, const Invocation& on_host);

}  // namespace weft::detail
