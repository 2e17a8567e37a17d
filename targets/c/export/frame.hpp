#pragma once

#include "weft/targets/c/export/unit.hpp"

namespace weft::detail {

/// Within K_plan: what find_frame does. It leaves the frame in `lower` and `upper`.
void print_frame(ExportUnit& unit, const ScalarPrinter& scalars, SourceWriter& out);

}  // namespace weft::detail
