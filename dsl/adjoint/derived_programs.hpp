// The Programs of a gradient. They are ordinary ones, which the planner takes like any other.
//
//   forward step          recording                      reverse
//   next = c * f(u)       tape()[slot] = u               swap(u', next')
//   swap(u, next)         next = c * f(u)                c' += next' * f(tape()[slot])
//                         swap(u, next)                  u' = next' * c * f'(tape()[slot])
#pragma once

#include <map>
#include <vector>

#include "weft/dsl/adjoint/adjoints.hpp"
#include "weft/dsl/adjoint/differentiate.hpp"
#include "weft/dsl/adjoint/tape.hpp"

namespace weft::detail::adjoint {

/// How many passes of each `repeat_until` the tape has room for. A loop that has no entry gets a first guess.
using LoopRooms = std::map<const LoopTask*, std::int64_t>;

struct DerivedPrograms {
  /// The tape holds that many steps.
  DerivedPrograms(Simulation& simulation, const ForwardRun& run, const GradientOptions& options,
                  std::int64_t tape_steps, LoopRooms& rooms);
  DerivedPrograms(const DerivedPrograms&) = delete;
  DerivedPrograms& operator=(const DerivedPrograms&) = delete;
  ~DerivedPrograms() = default;

  Symbol last_step;  ///< the forward step that `reverse` takes back in its step 0
  Adjoints adjoints;
  Tape tape;
  Program recording{};
  Program seeding{};  ///< the adjoint of the objective, at the last state
  Program reverse{};  ///< it starts from the adjoints of `seeding`, and from 0 for the others
  Program closing{};  ///< from its adjoints to the gradient, at the first state
  std::map<const LoopTask*, Symbol> most_passes{};  ///< `recording` counts them, for the loops that use the tape
};

}  // namespace weft::detail::adjoint
