#pragma once

#include "weft/ir/kernel/body_builder.hpp"
#include "weft/ir/lower/survey.hpp"

namespace weft::detail {

/// Refuses a kernel in which one cell can touch what another writes. Where that depends on the arguments, it leaves
/// the question to each call, in Body::unproved_races or as a requirement.
void check_races(BodyBuilder& builder, const Survey& survey);

/// Whether the kernel's slice keeps any two of its cells from lying `distance` apart.
bool keeps_cells_apart(Body body, const Index& distance);

}  // namespace weft::detail
