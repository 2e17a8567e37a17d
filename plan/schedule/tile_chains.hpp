#pragma once

#include "weft/plan/make_plan.hpp"

namespace weft::detail {

inline constexpr int most_tile_steps = 64;

/// Replaces chains of kernels in `Plan::step` by TiledTasks, where that keeps their data in the caches.
void tile_chains(Plan& plan, const PlanRequest& request);

}  // namespace weft::detail
