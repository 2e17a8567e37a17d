#pragma once

#include <optional>

#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft::detail {

/// Whether an offset depends on the coordinates. One that wraps or clamps spans the whole array, so the ghost layers
/// inferred from it leave no cells. That is refused, since nobody means it.
bool has_moving_offset(const Body& body);
inline constexpr const char* moving_offset_advice =
    "its offsets depend on the coordinates, and the ghost layers inferred from them leave no cells; say where it runs "
    "with 'ghost_layers', which may be 0";

/// The box that the kernel's ranges count in: where it runs, before any slice. The invocation has its buffers and
/// symbols.
Box find_frame(const KernelFunction& function, const Invocation& invocation, const std::optional<Box>& box);

}  // namespace weft::detail
