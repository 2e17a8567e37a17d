// The threads of an exported reduction into a field: the variables of targets/c/piece_printer.hpp, worked out in C.
#pragma once

#include "weft/targets/c/piece_printer.hpp"

namespace weft::detail {

/// For the host. Declares `shares`, the `threads<axis>` of all axes, their product `threads`, the number of `pieces`,
/// and `words`, the size of `sums`. Reduced axes are cut until there are `most` threads, or each has `fewest` cells.
void print_shares(const Body& pass, const PieceStyle& style, std::int64_t most, std::int64_t fewest, SourceWriter& out);

/// Opens a loop in which `width` is 0, and then each of `joining_widths`.
void open_width_loop(SourceWriter& out);

/// The work of the thread with the number `thread`.
void print_exported_piece(const Body& pass, const Addressing& addressing, const PieceStyle& style,
                          const ScalarPrinter& scalars, SourceWriter& out);

}  // namespace weft::detail
