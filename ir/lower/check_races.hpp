#pragma once

#include "weft/ir/lower/domain_lowering.hpp"
#include "weft/ir/lower/survey.hpp"

namespace weft::detail {

/// Refuses a kernel in which one cell can touch what another writes. Where that depends on the arguments, it leaves
/// the question to each call, in Body::unproved_races or as a requirement.
void check_races(BodyBuilder& builder, std::span<const SliceFacts> slices, const Survey& survey);

}  // namespace weft::detail
