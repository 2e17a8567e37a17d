#pragma once

#include "weft/targets/c/cell_printer.hpp"

namespace weft::detail {

/// Prints the work for Fact::Kind::largest_offset in the cells from `lower` to `upper`, and returns its value.
std::string print_largest_offset(const Body& body, const ScalarPrinter& scalars, SourceWriter& out);

}  // namespace weft::detail
