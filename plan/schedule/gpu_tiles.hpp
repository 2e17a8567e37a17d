// The ways in which a GPU runs a TiledTask.
#pragma once

#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "weft/ir/formula/field.hpp"

namespace weft::detail {

/// What a block of threads may declare on every card.
inline constexpr std::int64_t gpu_shared_bytes = 48 << 10;

/// One kernel takes all the steps of a pass, which are odd in number. The body is periodic boundaries, one stencil and
/// its swaps. A block of threads walks its tile along the last axis, with each step a few planes behind the one before,
/// and computes the tile's rim again for itself.
struct FusedSteps {
  std::vector<std::pair<Field, Field>> pairs{};  ///< what the stencil reads, and what it writes and swaps with that
  std::vector<bool> periodic{};                  ///< for each axis
  int rows = 1;                                  ///< of a tile of three axes, that one thread takes
};

/// One thread runs all the kernels on its column, and the scratch is in shared memory.
struct JoinedColumns {
  int axis = 0;
};

/// The arrays stay on the host. The tiles are blocks along one axis, which pass through the device in order.
struct StreamedBlocks {
  /// The blocks on the device at a time: one arrives, one is computed, and one leaves.
  static constexpr int slots = 3;

  int axis = 0;
};

using GpuTiles = std::variant<std::monostate, FusedSteps, JoinedColumns, StreamedBlocks>;

}  // namespace weft::detail
