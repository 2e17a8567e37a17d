// The functions that users call, and their declarations.
#pragma once

#include "weft/targets/c/export/unit.hpp"

namespace weft::detail {

/// The prototypes, with comments that say what to pass.
void print_prototypes(const ExportUnit& unit, SourceWriter& out);

/// The entry and the function that words its statuses. Nothing may add a status after this.
void print_entry(ExportUnit& unit, const ScalarPrinter& scalars, SourceWriter& out);

/// Throws unless a C function can take the name.
void check_exported_name(const std::string& name);

}  // namespace weft::detail
