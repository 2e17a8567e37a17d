// Follows which ghosts hold what the Program means, so that a run which would read others is refused before it starts.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "weft/ir/plan/plan.hpp"

namespace weft::detail {

/// From best to worst.
enum class Ghosts : std::uint8_t {
  fixed,  ///< filled by the user, and by no boundary
  fresh,  ///< until the interior is written
  stale,
  undefined,
};

/// For each field, `face_count` entries for each of its components.
using GhostState = std::vector<std::vector<Ghosts>>;

/// The entries of a field whose ghosts the user has filled, and of one whose ghosts nobody has.
std::vector<Ghosts> filled_ghosts(const FieldPlan& field);
std::vector<Ghosts> undefined_ghosts(const FieldPlan& field);

/// What a write to the interior does to a field's entries.
void make_stale(std::span<Ghosts> entries);

class GhostTracker {
 public:
  explicit GhostTracker(const Plan& plan);

  /// The state after that many steps. Throws if one of them would read stale or undefined ghosts.
  GhostState after(GhostState state, std::int64_t steps);

  /// The worst state in which the steps so far have met a call of the user's.
  [[nodiscard]] const GhostState& at_call(int number) const { return at_calls_.at(number); }

 private:
  void follow(const Block& block, GhostState& state);
  void follow(const KernelTask& task, GhostState& state) const;
  void follow(const LoopTask& loop, GhostState& state);
  void follow(const CallTask& call, GhostState& state);

  const Plan& plan_;
  std::map<GhostState, GhostState> next_;  // what one step makes of a state
  std::map<int, GhostState> at_calls_;
};

}  // namespace weft::detail
