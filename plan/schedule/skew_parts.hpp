#pragma once

#include <vector>

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Gives each part the least skew along `axes` with which no cell runs before one that it depends on, and sets the
/// schedule's `span` and `order`. It may cut the parts of boundaries into several.
void skew_parts(const Plan& plan, const std::vector<int>& axes, TiledTask& tiled);

}  // namespace weft::detail
