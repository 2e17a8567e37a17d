#pragma once

#include <vector>

#include "weft/plan/plan.hpp"
#include "weft/runtime/array.hpp"

namespace weft::detail {

/// The memory of a temporary that exists one tile at a time: a tile for each thread.
class TileScratch {
 public:
  TileScratch(const Plan& plan, int field, const TiledTask& task);

  void reserve(int threads);

  /// The first thread's tile, whose strides all have.
  [[nodiscard]] const Buffer& model() const { return buffers_.front(); }

  /// The thread's memory while it is in the tile.
  [[nodiscard]] Buffer buffer(int thread, const Box& tile) const;

 private:
  const FieldPlan& field_;
  Index tiled_;  // not 0 on the axes where the memory follows the tile
  Box cells_;    // relative to the tile on those axes
  std::vector<Array> arrays_;
  std::vector<Buffer> buffers_;
};

}  // namespace weft::detail
