// Running a gradient. The user's Simulation makes the forward run and reaches the start of each segment. Four others
// run the derived Programs.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "weft/dsl/adjoint/checkpoint_schedule.hpp"
#include "weft/dsl/adjoint/derived_programs.hpp"
#include "weft/dsl/adjoint/states.hpp"
#include "weft/sim/engine/progress.hpp"

namespace weft::detail::adjoint {

class GradientRun {
 public:
  /// The objectives are summed apart, so their fields may differ in shape.
  GradientRun(Simulation& simulation, std::int64_t steps, std::vector<Expr> objectives, GradientOptions options);

  Gradients run();

 private:
  /// All that must be made anew if the lists or the room on the tape change.
  struct Planned {
    std::unique_ptr<DerivedPrograms> programs;
    CheckpointSchedule schedule;
    std::optional<Simulation> recording;  ///< unless the reverse run needs no tape
    Simulation seeding;
    Simulation reverse;
    Simulation closing;
    std::shared_ptr<const Plan> plan{};
    std::vector<Field> unshared_tapes{};  ///< which ranks cut differently in the two Simulations
    std::vector<State> checkpoints{};     ///< their arrays serve one run after another
    std::optional<State> last_state{};
  };

  /// What one attempt has got to.
  struct Attempt {
    std::int64_t first_step = 0;
    bool has_finished = false;
    bool has_left_last_state = false;  ///< the user's Simulation has
    double value = 0;
    std::int64_t forward_steps = 0;
    std::int64_t reverse_steps = 0;
    std::int64_t all_steps = 0;  ///< of both kinds, in the end
    bool is_paced = false;       ///< some rank shows its progress
    std::optional<Progress> progress{};
  };

  void check_options() const;
  [[nodiscard]] Simulation simulation_of(const Program& program) const;
  void plan();
  void share_tapes();

  /// These return false if a loop has made more passes than the tape has room for.
  bool attempt();
  bool reverse_segments(std::int64_t first, std::int64_t end, std::size_t checkpoint);
  bool reverse_segment(std::int64_t segment, const State& start);
  bool record(const State& start, std::int64_t steps);

  void run_steps(Simulation& simulation, std::int64_t steps, std::int64_t& count);
  void keep_checkpoint(std::size_t number);
  void keep_last_state();
  void finish_forward_run();
  void start_adjoints(Simulation& simulation, const std::vector<Simulation*>& sources);
  Gradients close();

  Simulation& simulation_;
  std::int64_t steps_;
  std::vector<Expr> objectives_;
  GradientOptions options_;
  std::unique_ptr<ForwardRun> forward_;
  std::weak_ptr<void> claim_;  // on the Simulation that `forward_` is of, since another may be assigned in its place
  LoopRooms rooms_;
  std::optional<Planned> planned_;
  std::optional<Attempt> now_;
};

}  // namespace weft::detail::adjoint
