// The arithmetic of boxes that planning needs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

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

/// The cells of the boxes that lie outside `hole`. It cuts across the slowest axes first.
std::vector<Box> without(std::vector<Box> boxes, const Box& hole);

/// Adds a box to a list, in which it merges with any that it makes one box with.
void add_joined(std::vector<Box>& boxes, Box box);

/// Adds the cells that a list of boxes lacks, and returns them.
std::vector<Box> add_new(std::vector<Box>& boxes, const Box& box);

/// Whether the boxes together contain `box`.
bool covers(std::span<const Box> boxes, const Box& box);

/// A box along a kernel's axes, as seen along a field's own.
Box along_field(const Box& box, const Field& field);

/// A box along a field's own axes, as one of a kernel with `rank` axes. It is one cell wide on the others.
Box along_kernel(const Box& box, const Field& field, int rank);

/// The cells of a kernel's box from which an access at `offset` reaches some of a field's `elements`.
Box cells_touching(Box box, const Field& field, const Index& offset, const Box& elements);

/// The whole number of periods that brings a coordinate into the box.
std::int64_t shift_into(const Box& box, int axis, std::int64_t coordinate);

/// The cells of `period` that those of the boxes stand for, if it repeats along the axis.
std::vector<Box> wrapped_into(const std::vector<Box>& boxes, const Box& period, int axis);

/// The field's own axis that lies along a kernel's, if it spans that.
std::optional<int> dimension_along(const Field& field, int axis);

Index opposite(Index offsets);

/// `rank` zeros, but for `value` on one axis.
Index on_axis(int rank, int axis, std::int64_t value);

inline bool is_zero(const Index& index) {
  return std::ranges::all_of(index, [](std::int64_t entry) { return entry == 0; });
}

}  // namespace weft::detail
