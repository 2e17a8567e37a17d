// Where all values between the stages of a step lie in windows, a thread can start at any tile, and need wait for no
// other. It computes for itself what the tiles below would have left in the windows.
//
//   t() = f(u)                  skew 0       From the edge 8 on, v is computed from cell 7, and reads t from 6.
//   v() = t(-1) + t(1)          skew 1       So the first part has a depth of 2, and the second of 0.
#pragma once

#include <optional>
#include <vector>

#include "weft/plan/schedule/rolling_windows.hpp"

namespace weft::detail {

/// If the skewed tiles of the task may overlap, the links that must leave them.
std::optional<OuterLinks> links_outside_overlap(const Plan& plan, const TiledTask& tiled);

class Overlap {
 public:
  /// In layers below an edge of tiles.
  struct Depths {
    std::vector<std::int64_t> computed;  ///< by the number of the part
    std::vector<std::int64_t> touched;   ///< by window; negative for one that is used only above the edge
  };

  Overlap(const Plan& plan, const TiledTask& tiled, const RollingWindows& windows);

  /// For a thread that starts at the edge.
  [[nodiscard]] Depths below(int axis, std::int64_t edge) const;

 private:
  struct WindowUse {
    int window;
    bool writes;
    Index lowest;  ///< from a cell, in the coordinates of tiles, to its lowest element
  };

  struct Part {
    Box cells;  ///< in the coordinates of tiles
    std::vector<WindowUse> uses{};
  };

  std::size_t windows_;
  std::vector<Part> parts_;
};

}  // namespace weft::detail
