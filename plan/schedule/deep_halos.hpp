// A periodic boundary joins the two ends of an axis, which no skew can order. So on a tiled axis it gives way to a
// halo that is filled once before a pass, deep enough that each step can compute what later ones read of it.
#pragma once

#include <string>
#include <vector>

#include "weft/plan/plan.hpp"

namespace weft::detail {

struct DeepHalos {
  std::vector<Index> depths{};  ///< for each field, the layers that its array needs
  std::string obstacle{};       ///< unless it is empty, the pass cannot be made
};

/// Sets the `parts`, without their skews, and the `opening` of a pass of that many steps, tiled along `axes`.
DeepHalos lay_out_pass(const Plan& plan, const std::vector<int>& axes, int steps, TiledTask& tiled);

}  // namespace weft::detail
