#pragma once

#include <cstdint>
#include <vector>

#include "weft/ir/formula/field.hpp"

namespace weft::detail {

/// The components that `cell` has yet to pick, row by row. Throws unless they form a matrix of this size.
std::vector<Access> matrix_entries(const Access& cell, std::int64_t rows, std::int64_t columns);

}  // namespace weft::detail
