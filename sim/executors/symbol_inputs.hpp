#pragma once

#include <vector>

#include "weft/ir/kernel/body.hpp"
#include "weft/sim/executors/symbol_values.hpp"

namespace weft::detail {

/// The symbols that a kernel reads, which are the first of its inputs.
class SymbolInputs {
 public:
  SymbolInputs(const Body& body, SymbolValues& symbols);

  /// Their current values, in the kernel's types. Throws if one has none.
  const std::vector<Scalar>& read();

 private:
  const Body& body_;
  std::vector<const SymbolSlot*> slots_;
  std::vector<Scalar> values_;
};

}  // namespace weft::detail
