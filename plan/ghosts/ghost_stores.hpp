#pragma once

#include "weft/plan/ghosts/ghost_map.hpp"

namespace weft::detail {

/// Does to the ghosts what the task's stores do. That of a stage includes its reverse exchanges.
void follow_stores(const Plan& plan, const KernelTask& task, GhostState& ghosts);

}  // namespace weft::detail
