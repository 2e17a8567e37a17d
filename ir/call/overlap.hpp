// Whether strided sets of addresses meet. The answers are exact for the layouts that programs use, and "may" where a
// search of bounded length cannot tell.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "weft/ir/core/buffer.hpp"

namespace weft::detail {

__extension__ using WideInt = __int128;

/// `stride` times any integer from `lowest` to `highest`.
struct StridedTerm {
  WideInt stride;
  WideInt lowest;
  WideInt highest;
};

/// Whether the terms may add up to a value from `lowest` to `highest`.
bool may_sum_to(std::span<const StridedTerm> given, WideInt lowest, WideInt highest);

/// Whether two different choices for `distinct` may give one sum, with any two choices for `free`.
bool may_repeat(const std::vector<StridedTerm>& distinct, std::vector<StridedTerm> free = {});

/// Whether the buffers may share a byte.
bool may_overlap(const Buffer& a, const Buffer& b);

/// Whether two elements of the buffer may have one address.
bool may_overlap_itself(const Buffer& buffer);

}  // namespace weft::detail
