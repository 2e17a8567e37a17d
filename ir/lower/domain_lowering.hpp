#pragma once

#include "weft/ir/lower/formula_lowering.hpp"

namespace weft::detail {

/// What the race check needs to know of a slice's axis.
struct SliceFacts {
  bool single = false;
  NodeId start = no_node;               ///< as the user wrote it, before NumPy's rules
  std::optional<std::int64_t> width{};  ///< no two cells with the same start lie this far apart
};

/// Gives the body its loops and the coordinates of its cell.
std::vector<SliceFacts> lower_domain(int rank, const Typing& typing, const CreateKernelConfig& config,
                                     BodyBuilder& builder, FormulaLowering& formulas);

}  // namespace weft::detail
