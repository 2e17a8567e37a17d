#pragma once

#include <vector>

#include "weft/ir/core/box.hpp"
#include "weft/targets/cpu/profile.hpp"
#include "weft/targets/cpu/variant.hpp"

namespace weft::detail {

struct TilingGoals {
  Index block;               ///< the user's own, if any
  std::int64_t cache_bytes;  ///< for the layers that a stencil reads again
  int pieces;                ///< runs of tiles with about equal work, for threads to take
};

/// Cuts the cells into boxes that are cache blocks and threads' shares at once. Ordered axes are never cut. Tiles are
/// numbered with the outermost axis slowest, so a run of them is a slab, as in an Array's first touch.
class Tiling {
 public:
  Tiling(const Body& body, const Profile& profile, const Variant& variant, const Box& cells, const TilingGoals& goals);

  [[nodiscard]] std::int64_t count() const { return count_; }
  Box operator[](std::int64_t number) const;

 private:
  struct Cut {
    int axis;
    std::int64_t grain;   ///< coordinates in the smallest unit: whole vectors, or whole groups of rows
    std::int64_t grains;  ///< in the whole extent
    std::int64_t most;    ///< tiles that the axis can be cut into
    std::int64_t tiles = 1;
  };

  void fit_cache(const Body& body, const Profile& profile, std::int64_t cache_bytes);
  void share_out(std::int64_t pieces);

  Box cells_;
  std::vector<Cut> cuts_;  ///< outermost first
  std::int64_t count_ = 1;
};

}  // namespace weft::detail
