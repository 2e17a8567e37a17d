#include "weft/jit/steps/symbol_values.hpp"

#include "weft/ir/core/message.hpp"

namespace weft::detail {

void refuse_unset(const Symbol& symbol) {
  fail("symbol ", quote(symbol.name()), " has no value yet; give it one with set(", symbol.name(), ", value)");
}

}  // namespace weft::detail
