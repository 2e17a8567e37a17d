// Chooses which of the values that stages compute at several offsets are computed once, and stored.
//
//   v() = F(0) - F(-1), where F(k) = limiter(exp(u(k)), exp(u(k + 1)))
//
// The parts of the limiter are used in two places, and the exponential in three. Values with as many uses are weighed
// together, those with the fewest first: a minimum cut finds the ones to store, whose parts are then computed once. If
// that is F, the exponential has two uses left when its turn comes.
#pragma once

#include "weft/plan/optimize/formula_values.hpp"
#include "weft/plan/optimize/producer_boxes.hpp"
#include "weft/plan/optimize/window_model.hpp"

namespace weft::detail {

/// A stage of the planner's own, for values that are used in the same places.
struct Producer {
  std::vector<ShiftedValue> values{};  ///< what a cell stores
  std::vector<Box> boxes{};            ///< see `producer_boxes`
  std::set<int> stages{};              ///< in which the values stood; it runs before the first
  std::size_t offsets = 0;             ///< at which they are read
};

/// A producer reads the values of later ones only.
std::vector<Producer> choose_producers(const Plan& plan, const FormulaValues& values, const WindowModel& model,
                                       const Periods& periods);

}  // namespace weft::detail
