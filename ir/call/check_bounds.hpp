#pragma once

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/jit.hpp"

namespace weft::detail {

/// Checks the requirements on the domain itself, which hold even if it has no cells.
void check_domain_requirements(const Body& body, const Invocation& on_host);

/// Checks the other requirements, and that every index which does not depend on data lies in its array.
/// Returns whether it had to visit cells.
bool check_bounds(const Body& body, const Invocation& on_host);

}  // namespace weft::detail
