#pragma once

#include <vector>

#include "weft/ir/core/box.hpp"
#include "weft/targets/cpu/profile.hpp"
#include "weft/targets/cpu/variant.hpp"

namespace weft::detail {

/// Runs of tiles with about equal work, one for each thread.
struct ThreadShares {
  int count = 1;
  int least_tiles = 1;       ///< wanted in each
  int most_tiles = 1;        ///< in each, if only to even them out
  bool from_memory = false;  ///< whether the layers around a share cost as much to read as its own
};

struct TilingGoals {
  Index block;               ///< the user's own, if any
  std::int64_t cache_bytes;  ///< for the layers that a stencil reads again
  ThreadShares shares;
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
    std::int64_t span;    ///< layers that the widest stencil covers
    std::int64_t tiles = 1;
    std::int64_t parts = 1;  ///< of each of those tiles. They are numbered in a row, and so read no halo twice.
  };

  void fit_cache(const Body& body, const Profile& profile, std::int64_t cache_bytes);
  bool share_two_axes(std::int64_t shares);
  bool share_one_axis(std::int64_t shares);
  void cut_small(std::int64_t wanted);
  void subdivide(std::int64_t parts);
  [[nodiscard]] std::int64_t count_tiles() const;

  Box cells_;
  std::vector<Cut> cuts_;  ///< outermost first
  std::int64_t parts_ = 1;
  std::int64_t count_ = 1;
};

}  // namespace weft::detail
