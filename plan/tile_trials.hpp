// The model proposes a size of tiles, and a run's own time blocks test it. All sizes give the same bits, so a trial is
// no extra work: it loses only the time by which it is slower, and what its kernels take to compile.
//
// The search climbs from the best size so far. It tries no tiles at all, and then each extent and the number of steps
// halved and doubled, and slices on or off. A challenger must beat the block before it twice, since machines are noisy.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/plan/schedule.hpp"

namespace weft::detail {

class TileTrials {
 public:
  struct Result {
    TileSize size;
    double seconds_per_step = 0;  ///< the least that was seen
  };

  struct Limits {
    Index extent{};       ///< of the cells
    int least_steps = 1;  ///< in a time block
    int most_steps = 1;
    bool may_go_untiled = true;   ///< whether `TiledTask::alone`, or else the body, may run in place of the tiles
    bool measures = true;         ///< on a GPU, where all pipelines have this record
    bool starts_untiled = false;  ///< the proposal is then the first challenger
    double untiled_set_up = 0;    ///< the seconds that the arrays of temporaries would take to allocate
  };

  TileTrials(const TileSize& proposed, Limits limits);

  /// The size for the next time block, where about so many steps are known to follow.
  const TileSize& next(std::int64_t steps_ahead);

  /// Of a time block of that size. `is_first` says that its executor is new, and has just compiled.
  void record(int steps, double seconds, bool is_first);

  /// Ends the trials with what was measured in another way, as a GPU does before its first step.
  void settle(std::vector<Result> results, const TileSize& best);

  /// Of a pipeline: why its latest launch gave way to single kernels, or nothing if it did not.
  void note_obstacle(std::optional<std::string> obstacle) { obstacle_ = std::move(obstacle); }
  [[nodiscard]] const std::optional<std::string>& obstacle() const { return obstacle_; }

  [[nodiscard]] const Limits& limits() const { return limits_; }
  [[nodiscard]] const TileSize& best() const { return best_; }
  [[nodiscard]] bool is_settled() const { return !challenger_ && untried_.empty(); }
  [[nodiscard]] const std::vector<Result>& results() const { return results_; }

  /// What is known, as text that `resume` takes in a later process. Other text is ignored.
  [[nodiscard]] std::string verdict() const;
  void resume(const std::string& verdict);

  /// Counts the trials that have ended.
  [[nodiscard]] int decisions() const { return decisions_; }

  /// The line among the plan's reasons that an obstacle makes untrue, in two parts.
  std::string subject{};
  std::string claim{};

 private:
  [[nodiscard]] bool is_valid(const TileSize& size) const;
  void list_neighbours();
  void note(const TileSize& size, double seconds_per_step);
  void judge(double seconds_per_step);

  Limits limits_;
  TileSize best_;
  std::deque<TileSize> untried_;
  std::vector<Result> results_;
  std::optional<TileSize> challenger_;
  bool is_challengers_turn_ = false;
  int wins_ = 0;
  int decisions_ = 0;
  std::optional<std::string> obstacle_;

  // A sample is one time block, or as many as take long enough to time.
  double sample_seconds_ = 0;
  std::int64_t sample_steps_ = 0;
  std::optional<double> best_time_;  // for a step, in its latest sample

  std::optional<Result> first_block_;  // of the proposal, with its compiling
  double spent_ = 0;
  double lost_ = 0;
};

}  // namespace weft::detail
