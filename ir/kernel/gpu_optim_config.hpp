#pragma once

namespace weft {

/// Overrides the choices of the GPU scheduler.
struct GpuOptimConfig {};

}  // namespace weft
