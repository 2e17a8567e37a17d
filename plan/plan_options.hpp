#pragma once

#include <cstdint>
#include <optional>

#include "weft/ir/core/index.hpp"
#include "weft/ir/kernel/cpu_optim_config.hpp"
#include "weft/ir/kernel/gpu_optim_config.hpp"

namespace weft {

/// Overrides the choices of the planner. No choice changes the bits of a field.
struct PlanOptions {
  bool optimize = true;                       ///< false: one kernel for each statement, and an array for each temporary
  bool tile = true;                           ///< false: each kernel runs over its whole domain
  std::optional<int> tile_steps{};            ///< the most time steps of a time block
  Index tile_shape{};                         ///< the cells of a tile, per axis; 0 leaves an axis whole
  std::optional<CpuOptimConfig> cpu_optim{};  ///< for every kernel
  std::optional<GpuOptimConfig> gpu_optim{};
  bool measure = true;  ///< false: long runs keep the tiles that the model chose, and try no others
};

}  // namespace weft
