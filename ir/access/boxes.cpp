#include "weft/ir/access/boxes.hpp"

#include "weft/ir/kernel/body.hpp"

namespace weft::detail {

Box grown(Box box, const Index& layers) {
  for (int axis = 0; axis < box.rank(); ++axis) {
    box.lower[axis] -= layers[axis];
    box.upper[axis] += layers[axis];
  }
  return box;
}

Box moved(Box box, const Index& offsets) {
  for (int axis = 0; axis < box.rank(); ++axis) {
    box.lower[axis] += offsets[axis];
    box.upper[axis] += offsets[axis];
  }
  return box;
}

Box with_range(Box box, int axis, std::int64_t lower, std::int64_t upper) {
  box.lower[axis] = lower;
  box.upper[axis] = upper;
  return box;
}

bool intersects(const Box& a, const Box& b) {
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (std::max(a.lower[axis], b.lower[axis]) >= std::min(a.upper[axis], b.upper[axis])) return false;
  }
  return true;
}

Box hull(const Box& a, const Box& b) {
  if (a.empty()) return b;
  if (b.empty()) return a;
  Box result = a;
  for (int axis = 0; axis < a.rank(); ++axis) {
    result.lower[axis] = std::min(a.lower[axis], b.lower[axis]);
    result.upper[axis] = std::max(a.upper[axis], b.upper[axis]);
  }
  return result;
}

Box along_field(const Box& box, const Field& field) {
  Box result;
  for (int dimension = 0; dimension < field.rank(); ++dimension) {
    result.lower.push_back(box.lower[kernel_axis(field, dimension)]);
    result.upper.push_back(box.upper[kernel_axis(field, dimension)]);
  }
  return result;
}

Box along_kernel(const Box& box, const Field& field, int rank) {
  Box result{Index::filled(rank, 0), Index::filled(rank, 1)};
  for (int dimension = 0; dimension < field.rank(); ++dimension) {
    result = with_range(result, kernel_axis(field, dimension), box.lower[dimension], box.upper[dimension]);
  }
  return result;
}

std::int64_t shift_into(const Box& box, int axis, std::int64_t coordinate) {
  const std::int64_t period = box.extent(axis);
  return box.lower[axis] + ((coordinate - box.lower[axis]) % period + period) % period - coordinate;
}

std::optional<int> dimension_along(const Field& field, int axis) {
  for (int dimension = 0; dimension < field.rank(); ++dimension) {
    if (kernel_axis(field, dimension) == axis) return dimension;
  }
  return std::nullopt;
}

Index opposite(Index offsets) {
  for (std::int64_t& offset : offsets) offset = -offset;
  return offsets;
}

Index on_axis(int rank, int axis, std::int64_t value) {
  Index result = Index::filled(rank, 0);
  result[axis] = value;
  return result;
}

}  // namespace weft::detail
