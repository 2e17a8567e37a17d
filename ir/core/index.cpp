#include "weft/ir/core/index.hpp"

#include "weft/ir/core/message.hpp"

namespace weft {

Index Index::filled(int size, std::int64_t value) {
  Index result;
  for (int axis = 0; axis < size; ++axis) result.push_back(value);
  return result;
}

void Index::push_back(std::int64_t value) {
  if (size_ == capacity) {
    detail::fail("too many axes: the limit is ", limits::axes, ", and ", limits::component_axes, " for components");
  }
  entries_[size_++] = value;
}

std::int64_t Index::product() const {
  if (std::find(begin(), end(), 0) != end()) return 0;
  std::int64_t result = 1;
  for (const std::int64_t entry : *this) {
    if (__builtin_mul_overflow(result, entry, &result)) detail::fail("the shape ", *this, " has too many cells");
  }
  return result;
}

std::ostream& operator<<(std::ostream& out, const Index& index) {
  out << '(';
  for (int axis = 0; axis < index.size(); ++axis) out << (axis > 0 ? ", " : "") << index[axis];
  return out << ')';
}

}  // namespace weft
