#include "weft/plan/optimize/producer_boxes.hpp"

#include <algorithm>

#include "weft/ir/kernel/body.hpp"

namespace weft::detail {
namespace {

/// Only the large box may pass the ends of a period, and only if it holds all of it.
bool suits_periods(const Box& box, bool is_rim, const Periods& periods) {
  return std::ranges::all_of(periods, [&](const auto& entry) {
    const auto& [axis, period] = entry;
    return axis >= box.rank() || (box.lower[axis] >= period.first && box.upper[axis] <= period.second) ||
           (!is_rim && box.lower[axis] <= period.first && box.upper[axis] >= period.second);
  });
}

}  // namespace

Periods periods_of(const Plan& plan) {
  Periods periods;
  for (const FieldPlan& field : plan.fields) {
    for (int k = 0; k < field.rank(); ++k) {
      if (std::ranges::any_of(field.faces, [&](const auto& faces) { return faces[2 * k].periodic; }))
        periods.try_emplace(kernel_axis(field.field, k), field.interior.lower[k], field.interior.upper[k]);
    }
  }
  return periods;
}

std::vector<Box> producer_boxes(const std::vector<Box>& needed, const Periods& periods, const Index& axis_order) {
  BoxSet cells;
  for (const Box& box : needed) cells.add(box);
  const Box around = *cells.bounds();
  if (cells.contains(around)) return suits_periods(around, false, periods) ? std::vector{around} : std::vector<Box>{};
  // The fastest axis comes first, so that the rims are whole rows.
  for (const int axis : axis_order) {
    for (const Box& box : needed) {
      const Box large = with_range(box, axis, around.lower[axis], around.upper[axis]);
      if (!cells.contains(large) || !suits_periods(large, false, periods)) continue;
      BoxSet rims;
      for (const Box& piece : without(cells, large)) rims.add(piece);
      const auto suits = [&](const Box& rim) { return suits_periods(rim, true, periods); };
      if (std::ssize(rims) > 2 * (around.rank() - 1) || !std::ranges::all_of(rims, suits)) continue;
      std::vector boxes{large};
      boxes.insert(boxes.end(), rims.begin(), rims.end());
      return boxes;
    }
  }
  return {};
}

}  // namespace weft::detail
