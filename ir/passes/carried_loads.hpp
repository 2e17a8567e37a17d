#pragma once

#include <vector>

#include "weft/ir/kernel/body.hpp"

namespace weft::detail {

/// A load that reads what the previous iteration had in a register.
struct CarriedLoad {
  NodeId load;
  NodeId source;  ///< a stored value or another load, as it was one iteration before
};

/// For a loop that walks `axis` in the body's direction: the loads that need memory in its first iteration only.
std::vector<CarriedLoad> carried_loads(const Body& body, int axis);

}  // namespace weft::detail
