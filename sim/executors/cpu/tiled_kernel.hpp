#pragma once

#include <map>

#include "weft/sim/executors/cpu/tile_traffic.hpp"
#include "weft/sim/executors/cpu/tile_work.hpp"
#include "weft/sim/executors/ranks/picked_rows.hpp"
#include "weft/sim/executors/recent.hpp"
#include "weft/sim/executors/task_arguments.hpp"

namespace weft::detail {

/// A kernel task within a TiledTask. It checks and prepares its parts, and keeps them for later time blocks.
class TiledKernel {
 public:
  TiledKernel(const KernelTask& task, Workspace& workspace, const TileGrid& grid, const WindowLayout& windows,
              KernelTraffic traffic);

  [[nodiscard]] const TaskArguments& arguments() const { return arguments_; }

  /// Adds the parts to the time block, with the current arrays and symbols. Those that are not images join their
  /// reductions to the totals from `first_total` on.
  void add_to(std::vector<ReadyPart>& time_block, std::span<const TilePart> parts, int first_total);

 private:
  struct Prepared {
    std::unique_ptr<TileLaunch> launch{};  ///< null if there are no cells
    Box cells{};
    std::vector<ListedRows> rows{};
    std::unique_ptr<PickedRows> picked{};
    std::vector<std::pair<int, int>> scratch{};  ///< see ReadyPart
  };

  [[nodiscard]] Prepared prepare(const TilePart& part, CpuUse use) const;
  [[nodiscard]] std::vector<ListedRows> rows_by_tile(const Buffer& list, const TilePart& part) const;

  const Plan& plan_;
  TaskArguments arguments_;
  const Executable& executable_;
  LaunchWatch* watch_;
  const TileGrid& grid_;
  const WindowLayout& windows_;
  KernelTraffic traffic_;
  std::map<std::pair<const TilePart*, CpuUse>, Recent<CallKey, Prepared>> prepared_;
};

}  // namespace weft::detail
