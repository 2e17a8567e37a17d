#pragma once

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Gives each part the least skew with which no cell runs before one that it depends on, and sets the schedule's `span`
/// and `order`. A part that only writes scratch gets the greatest instead, which keeps the windows short. It may cut
/// the parts of boundaries into several.
void skew_parts(const Plan& plan, TiledTask& tiled);

}  // namespace weft::detail
