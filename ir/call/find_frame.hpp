#pragma once

#include <optional>

#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft::detail {

/// The box that the kernel's ranges count in: where it runs, before any slice. The invocation has its buffers and
/// symbols.
Box find_frame(const KernelFunction& function, const Invocation& invocation, const std::optional<Box>& box);

}  // namespace weft::detail
