#include "weft/sim/executors/symbol_inputs.hpp"

#include "weft/ir/call/check_call.hpp"
#include "weft/ir/core/float_mode.hpp"

namespace weft::detail {

SymbolInputs::SymbolInputs(const Body& body, SymbolValues& symbols) : body_(body) {
  for (const Input& input : body.inputs) {
    if (input.symbol) slots_.push_back(&symbols.slot(*input.symbol));
  }
  values_.resize(slots_.size());
}

const std::vector<Scalar>& SymbolInputs::read() {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const auto& [symbol, value, total] = *slots_[i];
    if (!value) refuse_unset(symbol);
    values_[i] = *value;
    if (value->dtype() == body_.inputs[i].type) continue;
    const FloatModeScope mode(false);
    values_[i] = symbol_value(symbol, body_.inputs[i].type, *value);
  }
  return values_;
}

}  // namespace weft::detail
