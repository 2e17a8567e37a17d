// An axis order lists axes from the fastest in memory to the slowest. That of a C array is (2, 1, 0).
#pragma once

#include "weft/ir/core/buffer.hpp"

namespace weft::detail {

/// 0, 1, 2 and so on.
Index rising_axes(int rank);

/// The order of a buffer's first `rank` dimensions. Those along which it does not move tell nothing: they keep their
/// places if the others rise, and otherwise come last.
Index axis_order_of(const Buffer& buffer, int rank);

}  // namespace weft::detail
