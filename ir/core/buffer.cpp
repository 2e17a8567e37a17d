#include "weft/ir/core/buffer.hpp"

#include <bit>

namespace weft {

Box Buffer::interior() const {
  Box result = box;
  for (int dimension = 0; dimension < dimensions(); ++dimension) {
    result.lower[dimension] += ghost[dimension];
    result.upper[dimension] -= ghost[dimension];
  }
  return result;
}

void* Buffer::address(const Index& element) const {
  // Unsigned, because the way to a far origin may wrap.
  std::uintptr_t offset = 0;
  for (int dimension = 0; dimension < dimensions(); ++dimension) {
    offset += static_cast<std::uintptr_t>(element[dimension] - box.lower[dimension]) *
              static_cast<std::uintptr_t>(strides[dimension]);
  }
  return std::bit_cast<void*>(std::bit_cast<std::uintptr_t>(data) + offset * size_of(dtype));
}

}  // namespace weft
