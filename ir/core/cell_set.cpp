#include "weft/ir/core/cell_set.hpp"

#include <algorithm>

namespace weft::detail {

std::int64_t CellSet::position_of(const Index& cell) const {
  std::int64_t position = 0;
  for (int axis = all_.rank(); axis-- > 0;) position = position * all_.extent(axis) + cell[axis] - all_.lower[axis];
  return position;
}

template <class Visit>
void CellSet::for_each_position(const Box& cells, const Visit& visit) const {
  if (cells.empty()) return;
  for (Index cell = cells.lower;;) {
    visit(position_of(cell));
    int axis = 0;
    for (; axis < cells.rank() && ++cell[axis] == cells.upper[axis]; ++axis) cell[axis] = cells.lower[axis];
    if (axis == cells.rank()) return;
  }
}

void CellSet::add(const Box& cells) {
  for_each_position(intersection(cells, all_), [&](std::int64_t position) { add(position); });
}

std::vector<Box> CellSet::boxes() const {
  constexpr std::size_t most_boxes = 64;
  std::vector<bool> left = chosen_;
  std::vector<Box> result;
  for (auto first = left.begin(); result.size() < most_boxes;) {
    first = std::find(first, left.end(), true);
    if (first == left.end()) break;
    Box& box = result.emplace_back(box_of(numbered_cell(all_, first - left.begin())));
    for (int axis = 0; axis < all_.rank(); ++axis) {
      for (bool grows = true; grows && box.upper[axis] < all_.upper[axis];) {
        Box layer = box;
        layer.lower[axis] = layer.upper[axis]++;
        for_each_position(layer, [&](std::int64_t position) { grows = grows && left[position]; });
        if (grows) ++box.upper[axis];
      }
    }
    for_each_position(box, [&](std::int64_t position) { left[position] = false; });
  }
  return result;
}

Index numbered_cell(const Box& box, std::int64_t number) {
  Index cell = box.lower;
  for (int axis = 0; axis < box.rank(); ++axis) {
    cell[axis] += number % box.extent(axis);
    number /= box.extent(axis);
  }
  return cell;
}

Box box_of(const Index& cell) {
  Box box{cell, cell};
  for (std::int64_t& bound : box.upper) ++bound;
  return box;
}

}  // namespace weft::detail
