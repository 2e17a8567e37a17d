#pragma once

#include <set>

#include "weft/sim/engine/outside_writes.hpp"
#include "weft/sim/engine/own_arrays.hpp"
#include "weft/sim/engine/runner.hpp"
#include "weft/sim/engine/side_programs.hpp"
#include "weft/sim/engine/torn_state.hpp"
#include "weft/sim/engine/wall_check.hpp"
#include "weft/sim/executors/recent.hpp"
#include "weft/sim/simulation.hpp"

namespace weft::detail {

/// What stands behind a Simulation: the state that lasts from one run to the next.
class Engine {
 public:
  Engine(const Program& program, const Grid& grid, const SimulationOptions& options);

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const Plan& plan() const { return main_->plan(); }
  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] const SimulationOptions& options() const { return options_; }
  SymbolValues& symbols() { return symbols_; }

  /// `self` is what the user's own functions are given.
  void run(Simulation& self, std::int64_t steps, const RunOptions& options);
  void prepare(const RunOptions& options);

  /// Throws what a run of these steps would before its first, and fills the ghosts that it would fill then.
  void get_ready(Simulation& self, std::int64_t steps);

  void synchronize() { main_->synchronize(); }
  RunProfile profile(Simulation& self, std::int64_t steps, const std::string& kind);
  void apply(Simulation& self, const Program& statements);
  void fill(Simulation& self, const FieldPart& target, const Expr& value, Region region);
  double reduce(Simulation& self, Combine combine, const Expr& value);
  Index extreme_cell(Simulation& self, Combine combine, const Expr& value);

  Array array(const Field& field);
  void bind(const Field& field, const Array& array);
  void release(const Field& field);

  /// Trades the field's array for the one in the slot; either may have none. The plan takes a lent array for one of its
  /// own: it must cover the field's part and halo, and only its interior keeps its meaning.
  void trade(const Field& field, ArraySlot& slot);

  /// Starts over from this step, as after a checkpoint has been loaded.
  void set_step(std::int64_t step);

  /// Names the steps since the Simulation was made or last started over. No two runs share a name.
  [[nodiscard]] std::uint64_t timeline() const { return timeline_; }

  /// The step from which it last started over.
  [[nodiscard]] std::optional<std::int64_t> restart_step() const { return restart_step_; }

  /// What others keep for as long as the Simulation lives, such as its claims on the series that it writes.
  std::set<std::shared_ptr<void>>& claims() { return claims_; }

  /// Throws if a function that the Program calls is asking.
  void refuse_within_call(std::string_view what) const;

  [[nodiscard]] int number_of(const Field& field) const;
  void check_declared(int field, bool writes) const;

  void set(const Symbol& symbol, Scalar value);
  void set(const Points& points, Positions positions);

  /// All points that have positions, by their identity.
  using PlacedPoints = std::map<const void*, std::pair<Points, std::shared_ptr<const Positions>>>;
  [[nodiscard]] const PlacedPoints& positions() const { return positions_; }

  /// Throws if an exception has left the state between two steps, or if processes that all hold a part of it differ.
  void check_whole(std::string_view function);

  /// The ghosts as they are now, within a call too. All processes ask together.
  const GhostState& ghosts();

  /// Weft has written the field's array itself, and left its ghosts like this.
  void note_loaded(int field, FieldGhosts ghosts);

  /// For Weft's own use.
  const Array& own_array(int field) { return main_->arrays().array(field); }
  Runner& runner() { return *main_; }

 private:
  /// A function of the user's that the Program has called.
  struct ActiveCall {
    Runner* runner;
    const CallTask* task;
    GhostState ghosts;
  };

  [[nodiscard]] PlanRequest request_for(const Program& program) const;
  [[nodiscard]] Index axis_order_for(const SimulationOptions& options) const;
  [[nodiscard]] std::unique_ptr<Runner> plan_main(const SimulationOptions& options);
  [[nodiscard]] std::unique_ptr<Runner> new_runner(const PlanRequest& request, const Placement& placement);
  [[nodiscard]] std::unique_ptr<Runner> streaming_runner(PlanRequest request);
  void replan(SimulationOptions options);

  /// Plans anew if the user's lists are no longer the same on all processes, or now are. All call it together.
  void follow_lists();

  /// The checks are part of the kernels, so a change plans anew.
  void check_finite(bool wanted);

  GhostState& known_ghosts() { return call_ != nullptr ? call_->ghosts : ghosts_; }
  void place_points(Runner& runner) const;
  void take_outside_writes();
  void note_writes(const Writes& writes);
  void note_applied(const Plan& applied);

  /// If the steps would read the user's ghosts where the Program has a boundary, that fills them first.
  std::shared_ptr<const GhostForecast> forecast(Simulation& self, Runner& runner, std::int64_t steps);

  /// Takes up to that many of the steps that are left, and returns how many.
  std::int64_t advance(Simulation& self, std::int64_t steps, std::int64_t left);
  void execute(Simulation& self, Runner& runner, const GhostForecast& forecast, std::int64_t steps, Clock clock);
  void call(Simulation& self, Runner& runner, const CallTask& task, const GhostForecast& forecast);
  void hand_over();
  void send_groups_back();

  Program program_;
  Grid grid_;
  SimulationOptions options_;
  Placement placement_;
  std::shared_ptr<BlockPipeline> pipeline_;
  std::optional<Machine> shared_machine_;
  int local_processes_ = 1;
  std::optional<Index> shared_order_;  // it stays, since a process may bind an array alone
  OwnArrays own_arrays_;
  bool have_lists_changed_ = false;
  SymbolValues symbols_;
  PlacedPoints positions_;
  std::unique_ptr<Runner> main_;
  GhostState ghosts_;
  OutsideWrites outside_;
  Writes unshared_;                 // what this process has done alone since all last met
  std::set<int> unchecked_copies_;  // the fields that may differ between the processes that hold them
  WallCheck walls_;
  TornState torn_;
  std::map<const void*, std::string> set_by_calls_;  // the symbols, in the steps that are running
  bool is_between_steps_ = false;                    // a call at the start of a step has changed nothing yet
  Recent<ProgramKey, std::shared_ptr<Runner>> applied_{128};
  std::shared_ptr<CodeCache> applied_code_ = std::make_shared<CodeCache>();
  Symbol reduced_;
  std::vector<Symbol> coordinates_;
  std::uint64_t timeline_;
  std::optional<std::int64_t> restart_step_;
  std::set<std::shared_ptr<void>> claims_;
  ActiveCall* call_ = nullptr;
  bool running_ = false;
  bool checks_finite_ = false;
  bool filling_given_ = false;
};

}  // namespace weft::detail
