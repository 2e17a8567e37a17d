// The state of a Simulation, for weft::io.
#pragma once

#include "weft/plan/ghosts/ghost_map.hpp"
#include "weft/runtime/peers/shared_array.hpp"
#include "weft/sim/simulation.hpp"

namespace weft::detail {

/// Runs the work of a public function, which all processes must have called. If it throws on one, it throws on all.
/// `arguments` spells out whatever decides which elements travel, and must be the same on each.
void on_all_ranks(Simulation& simulation, std::string_view function, std::string_view arguments,
                  const std::function<void(Peers&)>& work);

/// The grid and the fields in words, for `on_all_ranks`.
std::string outline_of(Simulation& simulation, const std::vector<Field>& fields);

SharedArray shared_array(Simulation& simulation, const Field& field);

/// Throws if a function that the Program calls is asking.
void check_between_steps(Simulation& simulation, std::string_view what);

/// Throws if a guard is in the way, if the array is read-only, or if a call has not declared the write.
void check_writable(Simulation& simulation, const Field& field);

/// All processes ask together. Setting them accounts for all writes to the array so far.
FieldGhosts ghosts_of(Simulation& simulation, const Field& field);
void set_ghosts(Simulation& simulation, const Field& field, FieldGhosts ghosts);

}  // namespace weft::detail
