// How large tiles are, how many steps a time block takes, and whether that pays at all.
#pragma once

#include <cstdint>
#include <vector>

#include "weft/plan/make_plan.hpp"
#include "weft/plan/ranks/halo_cost.hpp"

namespace weft::detail {

struct WindowProfile {
  double bytes = 0;  ///< of one cell
  int components = 1;
  Index depth{};  ///< by how much it is larger than a tile
};

/// What the choice depends on. Costs and bytes are for one cell and one step.
struct ChainProfile {
  std::vector<int> axes{};  ///< those to tile, from the fastest in memory
  Index order{};            ///< of all axes, likewise
  Index extent{};           ///< of one process's cells
  Index skew_per_step{};
  double repeated = 0;  ///< the share of cells that deep halos add to a time block, for each step that it takes
  int kernels = 0;
  int bulk_kernels = 0;
  double operations = 0;                 ///< see `arithmetic_cost`
  double bytes_apart = 0;                ///< through memory, if each kernel runs over its whole domain
  double bytes_tiled = 0;                ///< through memory, for a whole time block
  double bytes_held = 0;                 ///< by all arrays
  double bytes_scratch = 0;              ///< that the kernels move to and from windows
  std::vector<WindowProfile> windows{};  ///< of one step
  double bytes_reread = 0;               ///< of the layers that a tile shares with its neighbours on the slowest axis
  bool independent = false;
  /// By axis, the layers below an edge that the stages compute on average, if tiles may overlap. Empty if not.
  std::vector<double> overlap{};
  OuterLinks outer{};  ///< that would then leave them
  HaloCost halo{};
};

/// The profile of a time block of one or two steps whose parts have their skews.
ChainProfile profile_chain(const Plan& plan, const std::vector<int>& axes, const TiledTask& tiled);

struct TileChoice {
  int steps = 1;
  Index shape{};
  std::int64_t slice = 0;  ///< see TileSize
  bool overlaps = false;
  double speedup = 0;     ///< expected, over untiled kernels
  double saved_time = 0;  ///< for all cells of one step
};

TileChoice choose_tiles(const ChainProfile& chain, const PlanRequest& request, int least_steps, int most_steps);

/// Into how many tiles of about that size an axis is cut, where tiles are evened out.
inline std::int64_t even_tile_count(std::int64_t extent, std::int64_t size) {
  return std::max<std::int64_t>(1, (extent + size - 1 - size / 4) / size);
}

/// Whether a tile of one step with so many bytes is small enough for its kernels to fetch the arrays of the next.
bool fetches_next_tile(double window_bytes, double array_bytes, const CpuProperties& machine);

/// Arrays up to this size gain nothing from tiles.
double cached_bytes(const CpuProperties& machine);

/// The same for the whole fields of a grid, of which each process has its share.
double cached_bytes(const PlanRequest& request);

}  // namespace weft::detail
