// Where elements lie in memory.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "weft/runtime/array.hpp"

namespace weft::detail {

/// No array or view may reach further than this.
inline constexpr std::int64_t largest_bytes = std::int64_t{1} << 56;

/// The type, box and ghosts that users' options describe, with no memory and no strides. `what` is "an Array" or
/// "a View", for messages.
Buffer describe_elements(std::string_view what, DType dtype, const Index& shape, const Index& components,
                         const PerAxis& ghost, const PerAxis& origin);

/// Another library's extents as a shape and components.
std::pair<Index, Index> split_components(std::string_view what, const Index& extents, int component_axes);

/// Strides with no gaps.
Index dense_strides(const Index& extents, Order order);

/// The strides of an Array, which are the same on the host and on GPUs.
Index padded_strides(const Buffer& elements, const Index& axis_order, Layout layout);

/// Whether the strides are positive and leave no gap, in whatever order of the dimensions.
bool is_dense(const Buffer& buffer);

/// From the first element to the end of the last. The strides are not negative.
std::int64_t span_bytes(const Buffer& buffer);

/// The bytes to leave between an aligned address and the first element, so that the interior's first cell is aligned.
/// For large arrays it differs from call to call, so that their streams fall into different cache sets.
std::int64_t lead_bytes(const Buffer& buffer);

}  // namespace weft::detail
