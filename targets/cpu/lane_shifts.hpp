// A stencil often computes one formula at neighbouring cells of its row, such as the flux through both faces. Only the
// foremost need be computed. The others are its lanes, shifted, with the last lanes of the vector before.
//
//   f(1):   [1 2 3 4] [5 6 7 8]
//   f(0):             [4 5 6 7]
#pragma once

#include <map>
#include <span>
#include <vector>

#include "weft/ir/kernel/body.hpp"

namespace weft::detail {

/// A node has the value that `leader` had so many cells earlier.
struct LaneShift {
  NodeId leader = no_node;
  int distance = 0;  ///< from 1 to the lanes
};

using LaneShifts = std::map<NodeId, LaneShift>;

/// Those that save work. `order` holds the nodes that are computed for each vector, whose lanes lie along `axis`.
LaneShifts find_lane_shifts(const Body& body, std::span<const NodeId> order, int axis, int lanes);

/// What is left of `order`, with each shifted node after its leader, and chains interleaved for vectors of `bytes`.
std::vector<NodeId> order_with_shifts(const Body& body, std::span<const NodeId> order, const LaneShifts& shifts,
                                      int bytes);

}  // namespace weft::detail
