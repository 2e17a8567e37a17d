#include "weft/ir/access/axis_order.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace weft::detail {

Index rising_axes(int rank) {
  Index axes = Index::filled(rank, 0);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Index axis_order_of(const Buffer& buffer, int rank) {
  const auto moves = [&](int axis) { return buffer.box.extent(axis) > 1 && buffer.strides[axis] != 0; };
  Index order;
  for (int axis = 0; axis < rank; ++axis) {
    if (moves(axis)) order.push_back(axis);
  }
  std::ranges::stable_sort(order, {}, [&](int axis) { return std::abs(buffer.strides[axis]); });
  if (std::ranges::is_sorted(order)) return rising_axes(rank);
  for (int axis = 0; axis < rank; ++axis) {
    if (!moves(axis)) order.push_back(axis);
  }
  return order;
}

}  // namespace weft::detail
