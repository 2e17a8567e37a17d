#pragma once

#include <cstdint>
#include <initializer_list>

#include "weft/ir/core/index.hpp"

namespace weft {

/// One number for all axes, as in `.ghost = 1`, or one for each, as in `.ghost = {2, 2, 0}`.
class PerAxis {
 public:
  PerAxis() = default;
  PerAxis(std::int64_t everywhere) : everywhere_(everywhere) {}
  PerAxis(std::initializer_list<Index::Entry> each) : each_(each) {}
  PerAxis(const Index& each) : each_(each) {}
  template <std::integral T>
  PerAxis(const std::vector<T>& each) : each_(each) {}

  [[nodiscard]] bool fits_rank(int rank) const { return each_.empty() || each_.size() == rank; }
  std::int64_t operator[](int axis) const { return each_.empty() ? everywhere_ : each_[axis]; }

 private:
  std::int64_t everywhere_ = 0;
  Index each_;
};

}  // namespace weft
