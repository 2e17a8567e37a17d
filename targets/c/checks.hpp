#pragma once

#include <string_view>

#include "weft/targets/c/cell_printer.hpp"

namespace weft::detail {

/// Prints the checks of a GPU kernel's cell, whose effects have been evaluated but not yet stored. They are made only
/// if `counts` holds, where that is given. A report also raises the flag whose address is in the word after its own.
void print_checks(const Body& body, const CellPrinter& cell, Prelude& prelude, SourceWriter& out,
                  std::string_view counts = "");

/// Prints the row checks, before anything else of the cell. Each opens a brace, for the rows that pass.
void open_row_checks(const Body& body, CellPrinter& cell, Prelude& prelude, SourceWriter& out);

}  // namespace weft::detail
