#pragma once

#include "weft/plan/make_plan.hpp"

namespace weft::detail {

inline constexpr int most_tile_steps = 64;

/// Replaces chains of kernels in `Plan::step` by TiledTasks, where the model of that memory expects a gain. Throws if
/// the Program leaves 'tile_steps' or 'tile_shape' nothing to act on.
void choose_schedules(Plan& plan, const PlanRequest& request, TileMemory memory);

}  // namespace weft::detail
