#pragma once

#include <iosfwd>

namespace weft::detail {

struct Plan;

/// Prints the arrays, what runs, and the reason for each decision.
std::ostream& operator<<(std::ostream& out, const Plan& plan);

}  // namespace weft::detail
