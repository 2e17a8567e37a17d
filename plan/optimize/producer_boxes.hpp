// Where a value is computed for readers that need it in shifted boxes. If those form a cross, the box around them has
// corners that the readers never touch, and whose ghosts may be unset.
//
//   [-1:9, 0:8] and [0:8, -1:9]        become        [-1:9, 0:8], and the rims [0:8, -1:0] and [0:8, 8:9]
#pragma once

#include <map>
#include <vector>

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// The lower and upper end of each periodic axis of the kernels.
using Periods = std::map<int, std::pair<std::int64_t, std::int64_t>>;

Periods periods_of(const Plan& plan);

/// A large box and a few rims that have just the cells of `needed`. There are none if a deep halo could not take the
/// place of what they compute beyond a period, since that would end the tiles.
std::vector<Box> producer_boxes(const std::vector<Box>& needed, const Periods& periods, const Index& axis_order);

}  // namespace weft::detail
