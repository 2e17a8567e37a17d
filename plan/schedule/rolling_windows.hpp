// A temporary that lives within a chain needs only the elements around the tile that is running.
//
//   t() = f(u)                  skew 0       The tile [8:12] writes t in [8:12], and reads it in [6:12].
//   v() = t(-1) + t(1)          skew 1       So its window reaches from -2 to 0 past the tile's ends.
//
// Along a thread's column, the window is a ring of layers. What a tile reads of the column before its own is handed
// over, so no cell is computed twice, and a stage may update a field in place.
#pragma once

#include <map>
#include <vector>

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// One lifetime of a temporary within a time block.
struct RollingWindow {
  int field = 0;
  Box cells{};    ///< around all that is touched
  Index below{};  ///< a tile touches the elements from its lower corner plus this
  Index above{};  ///< to its upper corner plus this
  int first = 0;  ///< the parts that use it, as numbered through the time block
  int last = 0;
};

struct RollingWindows {
  std::vector<RollingWindow> windows{};
  std::map<std::pair<const TilePart*, int>, int> numbers{};  ///< by the part and the field
};

/// Those of the temporaries whose every access in the task can be kept in a window.
std::vector<int> temporaries_for_windows(const Plan& plan, const TiledTask& tiled, std::vector<int> temporaries);

/// Of the schedule's scratch.
RollingWindows rolling_windows(const Plan& plan, const TiledTask& tiled);

}  // namespace weft::detail
