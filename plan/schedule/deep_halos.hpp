// A periodic boundary joins the two ends of an axis, which no skew can order. So on a tiled axis it gives way to a
// halo that is filled once before a time block, deep enough that each step can compute what later ones read of it.
//
//   fill_ghosts(u, Periodic{})                       u is filled in [-2:0] and [n:n+2]
//   next() = u(-1) + u(1)            in 2 steps:     the first runs on [-1:n+1]
//   swap_buffers(u, next)                            the second runs on [0:n]
//
// The tiles of a GPU kernel load such a halo from the other end of the axis, so their arrays need no room for it,
// unless ranks share the grid.
#pragma once

#include <vector>

#include "weft/plan/plan.hpp"
#include "weft/plan/refusal.hpp"

namespace weft::detail {

/// Widens the task's parts along those of the axes that are periodic, writes its `opening`, notes the fields that need
/// working copies, and raises `halos`.
std::optional<Refusal> add_deep_halos(const Plan& plan, const std::vector<int>& axes, TiledTask& tiled,
                                      std::vector<Index>& halos);

}  // namespace weft::detail
