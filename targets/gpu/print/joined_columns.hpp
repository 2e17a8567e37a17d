#pragma once

#include "weft/targets/gpu/print/fixed_calls.hpp"

namespace weft::detail {

/// One thread runs the calls, in order, on one column along `axis`. Arrays that are not among `arrays` are scratch,
/// and go to shared memory.
FixedKernel print_joined_columns(std::vector<FixedCall> calls, std::span<const int> arrays, int axis, int threads);

}  // namespace weft::detail
