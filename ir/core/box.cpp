#include "weft/ir/core/box.hpp"

#include <ostream>

namespace weft {

Index Box::shape() const {
  Index result = lower;
  for (int axis = 0; axis < rank(); ++axis) result[axis] = extent(axis);
  return result;
}

bool Box::empty() const {
  for (int axis = 0; axis < rank(); ++axis) {
    if (upper[axis] <= lower[axis]) return true;
  }
  return false;
}

bool Box::contains(const Box& other) const { return other.empty() || intersection(*this, other) == other; }

Box intersection(const Box& a, const Box& b) {
  Box result = a;
  for (int axis = 0; axis < a.rank(); ++axis) {
    result.lower[axis] = std::max(a.lower[axis], b.lower[axis]);
    result.upper[axis] = std::min(a.upper[axis], b.upper[axis]);
  }
  return result;
}

std::ostream& operator<<(std::ostream& out, const Box& box) {
  out << '[';
  for (int axis = 0; axis < box.rank(); ++axis) {
    out << (axis > 0 ? ", " : "") << box.lower[axis] << ':' << box.upper[axis];
  }
  return out << ']';
}

}  // namespace weft
