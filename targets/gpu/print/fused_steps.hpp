#pragma once

#include "weft/plan/schedule/stepped_stencil.hpp"
#include "weft/targets/gpu/print/fixed_calls.hpp"

namespace weft::detail {

/// Whether the arrays of each pair lie alike, with axis 0 fastest, and planes and coordinates that suit 32 bits.
bool can_fuse_steps(const FixedCall& call, const SteppedStencil& fused);

/// The kernel that takes a time block from the first array of each pair to the second. `time_step()` grows by `tick`
/// from one to the next. Where the tile leaves the last axis whole, it is cut so that the multiprocessors have equal
/// work.
FixedKernel print_fused_steps(const FixedCall& call, const SteppedStencil& fused, const Schedule& schedule,
                              int multiprocessors);

}  // namespace weft::detail
