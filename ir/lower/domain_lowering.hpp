#pragma once

#include "weft/ir/lower/formula_lowering.hpp"

namespace weft::detail {

/// Gives the body its loops and the coordinates of its cell.
void lower_domain(int rank, const Typing& typing, const CreateKernelConfig& config, BodyBuilder& builder,
                  FormulaLowering& formulas);

}  // namespace weft::detail
