#include "weft/ir/access/box_set.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {

void BoxSet::join(Box box) {
  if (box.empty()) return;
  const auto makes_one_box = [&](const Box& other) {
    int differing = 0;
    for (int axis = 0; axis < box.rank(); ++axis) {
      if (other.lower[axis] > box.upper[axis] || other.upper[axis] < box.lower[axis]) return false;
      differing += static_cast<int>(other.lower[axis] != box.lower[axis] || other.upper[axis] != box.upper[axis]);
    }
    return differing <= 1;
  };
  for (auto other = boxes_.end(); (other = std::ranges::find_if(boxes_, makes_one_box)) != boxes_.end();
       boxes_.erase(other)) {
    box = hull(box, *other);
  }
  boxes_.push_back(box);
}

bool BoxSet::contains(const Box& box) const {
  BoxSet open(box);
  for (const Box& known : boxes_) open.remove(known);
  return open.empty();
}

std::optional<Box> BoxSet::bounds() const {
  std::optional<Box> around;
  for (const Box& box : boxes_) around = hull(around.value_or(box), box);
  return around;
}

BoxSet BoxSet::add(const Box& box) {
  BoxSet added(box);
  for (const Box& known : boxes_) added.remove(known);
  if (added.empty()) return added;
  // A region that grows would otherwise keep each of its layers as boxes of their own.
  const bool swallows = std::erase_if(boxes_, [&](const Box& known) { return box.contains(known); }) > 0;
  BoxSet pieces = swallows ? box : added;
  for (std::size_t k = 0; swallows && k < boxes_.size(); ++k) pieces.remove(boxes_[k]);
  for (const Box& piece : pieces) join(piece);
  return added;
}

void BoxSet::remove(const Box& hole) {
  if (std::ranges::none_of(boxes_, [&](const Box& box) { return intersects(box, hole); })) return;
  for (Box rest : std::exchange(boxes_, {})) {
    if (!intersects(rest, hole)) {
      boxes_.push_back(rest);
      continue;
    }
    for (int axis = rest.rank(); axis-- > 0;) {
      const std::int64_t lower = std::max(rest.lower[axis], hole.lower[axis]);
      const std::int64_t upper = std::min(rest.upper[axis], hole.upper[axis]);
      if (rest.lower[axis] < lower) boxes_.push_back(with_range(rest, axis, rest.lower[axis], lower));
      if (upper < rest.upper[axis]) boxes_.push_back(with_range(rest, axis, upper, rest.upper[axis]));
      rest = with_range(rest, axis, lower, upper);
    }
  }
}

BoxSet intersection(const BoxSet& a, const BoxSet& b) {
  BoxSet common;
  for (const Box& one : a) {
    for (const Box& other : b) common.join(weft::intersection(one, other));
  }
  return common;
}

BoxSet without(BoxSet cells, const Box& hole) {
  cells.remove(hole);
  return cells;
}

BoxSet wrapped_into(const BoxSet& cells, const Box& period, int axis) {
  BoxSet result;
  if (period.empty()) return result;
  for (const Box& box : cells) {
    const std::int64_t start = box.lower[axis] + shift_into(period, axis, box.lower[axis]);
    const std::int64_t stop = start + std::min(box.extent(axis), period.extent(axis));
    result.add(with_range(box, axis, start, std::min(stop, period.upper[axis])));
    result.add(with_range(box, axis, period.lower[axis], stop - period.extent(axis)));
  }
  return result;
}

}  // namespace weft::detail
