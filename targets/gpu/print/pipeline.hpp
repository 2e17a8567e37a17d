#pragma once

#include <span>

#include "weft/ir/cost/machine.hpp"
#include "weft/plan/schedule/pipeline_layout.hpp"
#include "weft/targets/gpu/print/fixed_calls.hpp"

namespace weft::detail {

/// There is a call for each kernel of the stages. Its `arrays` are the plan's numbers of the fields.
FixedKernel print_pipeline(std::span<const FixedCall> calls, std::span<const int> arrays, const Pipeline& line,
                           const PipelineLayout& layout, const GpuProperties& card);

}  // namespace weft::detail
