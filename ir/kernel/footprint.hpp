#pragma once

#include <iosfwd>
#include <optional>
#include <vector>

#include "weft/ir/core/box.hpp"
#include "weft/ir/formula/field.hpp"

namespace weft {

/// An element that each cell touches.
struct CellAccess {
  std::optional<Index> offset{};     ///< along the field's own axes; unset if absolute or known only at run time
  std::optional<Index> component{};  ///< unset if known only at run time

  friend bool operator==(const CellAccess&, const CellAccess&) = default;
  friend bool operator<(const CellAccess& a, const CellAccess& b) {
    return a.component != b.component ? a.component < b.component : a.offset < b.offset;
  }
};

/// What one cell of a kernel does to one field. Each list is sorted, and holds nothing twice.
struct Footprint {
  Field field;
  DType dtype = f64;
  std::vector<CellAccess> reads{};  ///< from memory: not what `in_order` hands on, but what `add_into` adds to
  std::vector<CellAccess> may_write{};
  std::vector<CellAccess> must_write{};  ///< the part of `may_write` that is overwritten whatever the data
};

/// The smallest box that holds the known offsets and offset 0.
Box reach_of(const std::vector<CellAccess>& accesses, int rank);

std::ostream& operator<<(std::ostream& out, const CellAccess& element);

}  // namespace weft
