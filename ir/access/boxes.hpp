// The arithmetic of single boxes.
#pragma once

#include <cstdint>
#include <optional>

#include "weft/ir/core/box.hpp"
#include "weft/ir/formula/field.hpp"

namespace weft::detail {

Box grown(Box box, const Index& layers);
Box moved(Box box, const Index& offsets);
Box with_range(Box box, int axis, std::int64_t lower, std::int64_t upper);

/// Whether they have a cell in common.
bool intersects(const Box& a, const Box& b);

/// The smallest box around both. An empty box adds nothing.
Box hull(const Box& a, const Box& b);

/// A box along a kernel's axes, as seen along a field's own.
Box along_field(const Box& box, const Field& field);

/// A box along a field's own axes, as one of a kernel with `rank` axes. It is one cell wide on the others.
Box along_kernel(const Box& box, const Field& field, int rank);

/// The whole number of periods that brings a coordinate into the box.
std::int64_t shift_into(const Box& box, int axis, std::int64_t coordinate);

/// The field's own axis that lies along a kernel's, if it spans that.
std::optional<int> dimension_along(const Field& field, int axis);

Index opposite(Index offsets);

/// `rank` zeros, but for `value` on one axis.
Index on_axis(int rank, int axis, std::int64_t value);

inline bool is_zero(const Index& index) {
  return std::ranges::all_of(index, [](std::int64_t entry) { return entry == 0; });
}

}  // namespace weft::detail
