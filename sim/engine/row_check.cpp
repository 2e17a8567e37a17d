#include "weft/sim/engine/row_check.hpp"

#include <algorithm>
#include <cstring>

#include "weft/ir/core/cell_set.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

std::vector<std::pair<std::int64_t, Index>> rows_outside(const Array& list, const Box& box) {
  const Hold hold = hold_of(list, Intent::read);
  const Buffer buffer = hold.view().buffer();
  const Box elements = buffer.interior();
  const int size = size_of(buffer.dtype);
  const auto* first = static_cast<const std::byte*>(buffer.address(elements.lower));
  std::vector<std::pair<std::int64_t, Index>> rows;
  Index cell = box.lower;
  for (std::int64_t row = 0; row < elements.extent(0); ++row) {
    bool is_inside = true;
    for (int axis = 0; axis < box.rank(); ++axis) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, first + (row * buffer.strides[0] + axis * buffer.strides[1]) * size, size);
      cell[axis] = Scalar::from_bits(buffer.dtype, bits).as<std::int64_t>();
      is_inside = is_inside && cell[axis] >= box.lower[axis] && cell[axis] < box.upper[axis];
    }
    if (!is_inside) rows.emplace_back(elements.lower[0] + row, cell);
  }
  return rows;
}

}  // namespace

void RowCheck::check(const Plan& plan, FieldArrays& arrays, const GhostForecast& forecast) {
  for (const auto& [task, closed] : forecast.closed_rows) {
    const Field& list = *task->function.config().index_field;
    const ArraySlot& slot = arrays.slot(plan.number_of(list));
    Outliers& outliers = outliers_[task];
    if (const std::pair contents(slot.serial, storage_of(*slot.array).stamp()); contents != outliers.contents)
      outliers = {contents, rows_outside(*slot.array, task->box)};
    for (const auto& [row, cell] : outliers.rows) {
      for (const auto& [field, boxes] : closed) {
        if (std::ranges::none_of(boxes, [one = box_of(cell)](const Box& box) { return box.contains(one); })) continue;
        fail("row ", row, " of ", quote(list.name()), " is the cell ", cell, ", from which ", task->label, " uses ",
             quote(plan.fields[field].field.name()), " beyond its ghosts, or in ghosts that are undefined or stale; ",
             "keep the rows within ", task->box, ", or fill those ghosts");
      }
    }
  }
}

}  // namespace weft::detail
