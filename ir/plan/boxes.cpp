#include "weft/ir/plan/boxes.hpp"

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

bool covers(std::span<const Box> boxes, const Box& box) {
  std::vector<Box> open;
  if (!box.empty()) open.push_back(box);
  for (const Box& cover : boxes) {
    std::vector<Box> left;
    for (Box rest : open) {
      if (intersection(rest, cover).empty()) {
        left.push_back(rest);
        continue;
      }
      for (int axis = 0; axis < rest.rank(); ++axis) {
        const std::int64_t lower = std::max(rest.lower[axis], cover.lower[axis]);
        const std::int64_t upper = std::min(rest.upper[axis], cover.upper[axis]);
        if (rest.lower[axis] < lower) left.push_back(with_range(rest, axis, rest.lower[axis], lower));
        if (upper < rest.upper[axis]) left.push_back(with_range(rest, axis, upper, rest.upper[axis]));
        rest = with_range(rest, axis, lower, upper);
      }
    }
    open = std::move(left);
  }
  return open.empty();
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

Index on_axis(int rank, int axis, std::int64_t value) {
  Index result = Index::filled(rank, 0);
  result[axis] = value;
  return result;
}

}  // namespace weft::detail
