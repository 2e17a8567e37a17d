// Moving values between the user's Simulation, checkpoints, and the Simulations of the derived Programs.
#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "weft/dsl/adjoint/forward_run.hpp"
#include "weft/plan/ghosts/ghost_map.hpp"
#include "weft/sim/executors/symbol_values.hpp"

namespace weft::detail::adjoint {

/// An array, and the plan by which ranks share it.
struct SharedArray {
  Array array;
  const Plan* plan;
  int field;
};

/// Nothing if the Simulation has no such field.
std::optional<SharedArray> array_in(Simulation& simulation, const Field& field);

/// Copies the cells that both have. All ranks call it together.
void transfer(const SharedArray& to, const SharedArray& from);

/// For a field that Weft has written itself: any of its ghosts may be read.
void trust_ghosts(Simulation& simulation, int field);

/// Of the user's Simulation, between two steps.
struct State {
  /// With the Simulation's own arrays, of these fields of the run.
  State(Simulation& simulation, const ForwardRun& run, const std::vector<int>& fields);

  /// The same with arrays of its own. It takes those of `spare`, if there is one.
  [[nodiscard]] State copy(const State* spare) const;

  /// Brings the user's Simulation back to it. Unless it is `final`, fixed ghosts are not compared again.
  void restore(Simulation& simulation, const ForwardRun& run, bool is_final) const;

  /// Gives a Simulation of mirrors the fields that it uses, and the symbols.
  void load_into(Simulation& other, const ForwardRun& run) const;

  std::int64_t step;
  std::map<int, SharedArray> arrays{};
  std::vector<std::pair<Symbol, std::optional<Scalar>>> symbols{};
  SymbolValues::ByName other_symbols;  ///< which calls may use
  GhostState ghosts;
};

/// Of the user's: all, and those that a step may change.
std::vector<int> all_fields(const ForwardRun& run);
std::vector<int> written_fields(const ForwardRun& run);

}  // namespace weft::detail::adjoint
