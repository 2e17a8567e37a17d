#pragma once

#include <iosfwd>
#include <optional>
#include <vector>

#include "weft/ir/core/box.hpp"
#include "weft/ir/formula/field.hpp"

namespace weft {

/// An element that each cell touches.
struct Touch {
  std::optional<Index> offset{};     ///< along the field's own axes; unset if absolute or known only at run time
  std::optional<Index> component{};  ///< unset if known only at run time

  friend bool operator==(const Touch&, const Touch&) = default;
};

/// What one cell of a kernel does to one field. Each list is sorted, and holds nothing twice.
struct Footprint {
  Field field;
  DType dtype = f64;
  std::vector<Touch> reads{};  ///< from memory: not what `in_order` hands on, but what `add_into` adds to
  std::vector<Touch> may_write{};
  std::vector<Touch> must_write{};  ///< the part of `may_write` that is overwritten whatever the data
};

/// The smallest box that holds the known offsets and offset 0.
Box reach_of(const std::vector<Touch>& touches, int rank);

std::ostream& operator<<(std::ostream& out, const Touch& touch);

}  // namespace weft
