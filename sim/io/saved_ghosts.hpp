// What a checkpoint says about the ghosts of a field, and what that means to the Simulation which loads it.
#pragma once

#include "weft/plan/ghosts/ghost_map.hpp"
#include "weft/sim/io/checkpoint_file.hpp"

namespace weft::detail {

void describe_ghosts(const Plan& plan, int field, const FieldGhosts& ghosts, SavedField& saved);

/// Throws if the description cannot be one that was written.
void check_saved_ghosts(const SavedField& saved);

/// Where the file has fewer layers than the field, the outer ones are as they were `before`.
FieldGhosts loaded_ghosts(const Plan& plan, int field, FieldGhosts before, const SavedField& saved);

}  // namespace weft::detail
