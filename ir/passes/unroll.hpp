#pragma once

#include "weft/ir/kernel/body.hpp"

namespace weft::detail {

/// Whether one iteration may compute several neighbouring cells along `axis`.
bool can_unroll(const Body& body, int axis);

/// A body whose one iteration computes `factor` consecutive cells along `axis`, from its own coordinate upwards, so
/// that they share loads and arithmetic. That axis's step grows by the factor, and the caller gives it whole groups
/// only. Along an ordered axis, a cell takes what an earlier one of the group stores from a register.
Body unroll(const Body& body, int axis, int factor);

/// Like `unroll`, for cells that lie `spacing` steps apart along a free axis. The axis keeps its step.
Body interleave(const Body& body, int axis, int factor, std::int64_t spacing);

}  // namespace weft::detail
