#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "weft/plan/schedule/pipeline_layout.hpp"
#include "weft/runtime/spare_memory.hpp"
#include "weft/sim/executors/gpu/compile_ahead.hpp"
#include "weft/sim/executors/gpu/fixed_launches.hpp"

namespace weft::detail {

/// The stages of one step or more as one kernel. Before its first launch, its tiles are timed against each other and
/// against the single kernels.
class PipelineCall {
 public:
  /// Queues some kernels once.
  using Walk = std::function<void(LaunchQueue&)>;

  /// `apart` takes all its steps as single kernels, with the clock standing.
  PipelineCall(const TiledTask& task, Workspace& workspace, const DeviceScalars& scalars, Walk opening, Walk apart);
  PipelineCall(const PipelineCall&) = delete;
  PipelineCall& operator=(const PipelineCall&) = delete;

  [[nodiscard]] int steps() const { return task_.schedule.steps(); }

  void list_code(CodeWanted& wanted);

  /// Does nothing and returns false if the single kernels are faster, if an array that would have to trade its memory
  /// cannot, or if a scalar will be refused.
  bool add_to(LaunchQueue& queue, Clock clock = Clock::stands);

 private:
  [[nodiscard]] std::vector<PipelineLayout> layouts() const;
  [[nodiscard]] std::vector<FixedLaunches::Printer> printers() const;
  void add_layout_to(LaunchQueue& queue, std::size_t layout);

  [[nodiscard]] bool has_room_for(const std::set<int>& fields) const;
  /// Returns why it cannot, if it cannot.
  std::optional<std::string> make_spares(LaunchQueue& queue);

  /// A choice is a position among the layouts, or this one after them.
  [[nodiscard]] std::size_t alone_choice() const { return layouts_.size(); }
  [[nodiscard]] TileSize size_of_choice(std::size_t choice) const;
  [[nodiscard]] std::string key() const;
  [[nodiscard]] std::optional<std::size_t> known_choice() const;
  void choose(LaunchQueue& queue);
  /// The seconds of each choice, unless the arrays cannot be put back as they were.
  std::vector<double> measure(LaunchQueue& queue);

  const TiledTask& task_;
  const Plan& plan_;
  FieldArrays& arrays_;
  const Gpu& gpu_;
  Pipeline line_;
  std::vector<PipelineLayout> layouts_;
  Walk opening_;
  Walk apart_;
  FixedLaunches launches_;
  std::optional<std::size_t> choice_;
  std::map<int, SpareMemory> spares_;
};

}  // namespace weft::detail
