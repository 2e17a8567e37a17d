// A compiler moves each load down to its first use. Where few threads share a multiprocessor, they then wait for their
// loads one by one.
#pragma once

#include "weft/targets/c/cell_printer.hpp"

namespace weft::detail {

/// Prints all the loads that the roots need, so that they are under way together.
void print_early_loads(const Body& body, std::span<const NodeId> roots, CellPrinter& cell, Prelude& prelude,
                       SourceWriter& out);

}  // namespace weft::detail
