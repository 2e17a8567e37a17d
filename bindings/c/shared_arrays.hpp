#pragma once

#include <list>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "weft/sim/engine/run_then.hpp"
#include "weft/sim/simulation.hpp"

namespace weft::detail::c_api {

/// The arrays of a Simulation to which the caller has pointers: its own, and those that it has acquired. It may write
/// both between runs, unseen.
class SharedArrays {
 public:
  /// What has been bound, for a Simulation's `.arrays`.
  [[nodiscard]] std::vector<std::pair<Field, Array>> bound() const;
  [[nodiscard]] const View* find_bound(const Field& field) const;

  /// `simulation` is null before there is one.
  void bind(Simulation* simulation, const Field& field, const View& view);

  /// For a field that is not bound.
  View acquire(Simulation& simulation, const Field& field, Device device);
  void release(const Field& field);
  [[nodiscard]] bool has_acquired_on_gpu() const;

  /// Runs `work`, in which the Simulation may use the acquired arrays.
  template <class Work>
  void while_unguarded(const Work& work) {
    for (Acquired& entry : acquired_) entry.hold.reset();
    run_then(work, [&] { guard_acquired(); });
  }

  /// Tells the Simulation what the caller may have done since the last run. It needs `while_unguarded`.
  void hand_back(Simulation& simulation);

 private:
  struct Bound {
    Field field;
    View view;
    Array array;
    bool inherits_ghosts = false;  ///< a run reads ghosts that it has not filled itself
    bool is_displaced = false;     ///< the Simulation has let go of it to make way for another
  };

  struct Acquired {
    Field field;
    Array array;
    View view;
    std::optional<Hold> hold;
  };

  void guard_acquired();

  /// Before the first run with other arrays.
  void settle(Simulation& simulation);
  void check_complete(const Simulation& simulation) const;

  std::vector<Bound> bound_;
  std::list<Acquired> acquired_;
  std::set<const void*> ever_acquired_;
  std::vector<std::pair<Field, Array>> newly_acquired_;  // since the last run
  bool is_settled_ = false;
};

}  // namespace weft::detail::c_api
