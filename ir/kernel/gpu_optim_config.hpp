#pragma once

#include <optional>

#include "weft/ir/core/index.hpp"

namespace weft {

/// Overrides the choices of the GPU scheduler. What is unset is chosen from the footprint and the arrays' layout.
struct GpuOptimConfig {
  Index block{};                      ///< threads per block along up to three axes, the fastest in memory first
  Index cells_per_thread{};           ///< per axis, computed together and sharing loads: 1 to 16, and 64 in all
  std::optional<int> march{};         ///< cells that a thread walks along a slow axis, carrying values; 1 for none
  std::optional<int> access_bytes{};  ///< the widest access to neighbouring elements: 1, 2, 4, 8 or 16
  std::optional<int> min_blocks{};    ///< blocks that must fit on a multiprocessor, which limits the registers
  bool align_rows = true;             ///< start each row's threads on a 128-byte boundary
  bool narrow_offsets = true;         ///< use 32-bit offsets where the arrays allow it
  bool autotune = false;              ///< time candidates for what is unset, on copies, in the first call
};

}  // namespace weft
