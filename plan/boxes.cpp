#include "weft/plan/boxes.hpp"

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

std::vector<Box> without(std::vector<Box> boxes, const Box& hole) {
  const auto meets = [&](const Box& box) { return box.empty() || intersects(box, hole); };
  if (std::ranges::none_of(boxes, meets)) return boxes;
  std::vector<Box> left;
  for (Box rest : boxes) {
    if (!meets(rest)) left.push_back(rest);
    for (int axis = rest.empty() || !meets(rest) ? 0 : rest.rank(); axis-- > 0;) {
      const std::int64_t lower = std::max(rest.lower[axis], hole.lower[axis]);
      const std::int64_t upper = std::min(rest.upper[axis], hole.upper[axis]);
      if (rest.lower[axis] < lower) left.push_back(with_range(rest, axis, rest.lower[axis], lower));
      if (upper < rest.upper[axis]) left.push_back(with_range(rest, axis, upper, rest.upper[axis]));
      rest = with_range(rest, axis, lower, upper);
    }
  }
  return left;
}

void add_joined(std::vector<Box>& boxes, Box box) {
  if (box.empty()) return;
  const auto makes_one_box = [&](const Box& other) {
    int differing = 0;
    for (int axis = 0; axis < box.rank(); ++axis) {
      if (other.lower[axis] > box.upper[axis] || other.upper[axis] < box.lower[axis]) return false;
      differing += static_cast<int>(other.lower[axis] != box.lower[axis] || other.upper[axis] != box.upper[axis]);
    }
    return differing <= 1;
  };
  for (auto other = boxes.end(); (other = std::ranges::find_if(boxes, makes_one_box)) != boxes.end();
       boxes.erase(other)) {
    box = hull(box, *other);
  }
  boxes.push_back(box);
}

std::vector<Box> add_new(std::vector<Box>& boxes, const Box& box) {
  std::vector pieces{box};
  for (const Box& known : boxes) pieces = without(std::move(pieces), known);
  for (const Box& piece : pieces) add_joined(boxes, piece);
  return pieces;
}

bool covers(std::span<const Box> boxes, const Box& box) {
  std::vector open{box};
  for (const Box& cover : boxes) open = without(std::move(open), cover);
  return box.empty() || open.empty();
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

Box cells_touching(Box box, const Field& field, const Index& offset, const Box& elements) {
  for (int dimension = 0; dimension < field.rank(); ++dimension) {
    const int axis = kernel_axis(field, dimension);
    box.lower[axis] = std::max(box.lower[axis], elements.lower[dimension] - offset[dimension]);
    box.upper[axis] = std::min(box.upper[axis], elements.upper[dimension] - offset[dimension]);
  }
  return box;
}

std::int64_t shift_into(const Box& box, int axis, std::int64_t coordinate) {
  const std::int64_t period = box.extent(axis);
  return box.lower[axis] + ((coordinate - box.lower[axis]) % period + period) % period - coordinate;
}

std::vector<Box> wrapped_into(const std::vector<Box>& boxes, const Box& period, int axis) {
  std::vector<Box> result;
  for (const Box& box : period.empty() ? std::vector<Box>{} : boxes) {
    const std::int64_t start = box.lower[axis] + shift_into(period, axis, box.lower[axis]);
    const std::int64_t stop = start + std::min(box.extent(axis), period.extent(axis));
    add_joined(result, with_range(box, axis, start, std::min(stop, period.upper[axis])));
    add_joined(result, with_range(box, axis, period.lower[axis], stop - period.extent(axis)));
  }
  return result;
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
