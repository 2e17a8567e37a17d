#pragma once

#include <cstddef>
#include <vector>

#include "weft/runtime/view.hpp"

namespace weft::detail {

/// Copies between views of the same type and extents, on any devices and with any strides, and leaves the gaps between
/// elements alone. A GPU's part runs on its own stream. It has finished when this returns.
void copy_elements(const View& to, const View& from);

/// Some of a view's elements, which it must contain. The box has its axes and then its component axes.
View part_of(const View& view, const Box& elements);

/// Those elements in a row on the host, with dimension 0 fastest, and the way back.
std::vector<std::byte> packed_elements(const View& view, const Box& elements);
void unpack_elements(const View& view, const Box& elements, const std::vector<std::byte>& packed);

/// The memory from the first element to the last as one row of bytes. It is quicker to copy, where the gaps are
/// padding.
View whole_span(const View& view);

}  // namespace weft::detail
