#pragma once

#include <cstdint>

#include "weft/runtime/view.hpp"

namespace weft::detail {

/// Tells whether the elements of a view, on any device, have changed. It may take in gaps between them if `owns_gaps`.
std::uint64_t contents_hash(const View& view, bool owns_gaps = false);

}  // namespace weft::detail
