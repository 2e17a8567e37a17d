#pragma once

#include <cstdint>
#include <iosfwd>

#include "weft/ir/core/index.hpp"

namespace weft {

/// The cells from `lower` up to but not including `upper`. A box of rank 0 has one cell.
struct Box {
  Index lower{};
  Index upper{};

  [[nodiscard]] int rank() const { return lower.size(); }
  [[nodiscard]] std::int64_t extent(int axis) const { return std::max<std::int64_t>(upper[axis] - lower[axis], 0); }
  [[nodiscard]] Index shape() const;
  [[nodiscard]] std::int64_t cells() const { return shape().product(); }
  [[nodiscard]] bool empty() const;
  /// Every box contains an empty one.
  [[nodiscard]] bool contains(const Box& other) const;

  friend bool operator==(const Box&, const Box&) = default;
};

Box intersection(const Box& a, const Box& b);

/// Prints as `[0:8, -1:5]`.
std::ostream& operator<<(std::ostream& out, const Box& box);

}  // namespace weft
