#include "weft/sim/executors/symbol_values.hpp"

#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/ir/program/stage_function.hpp"

namespace weft::detail {

namespace {

bool is_other(const std::vector<SymbolPlan>& programs, const Symbol& symbol) {
  return !is_own_symbol(symbol) && !symbol.same_as(time_step_symbol()) &&
         std::ranges::none_of(programs, [&](const SymbolPlan& entry) { return entry.symbol.same_as(symbol); });
}

}  // namespace

SymbolSlot& SymbolValues::slot(const Symbol& symbol) {
  if (const auto found = slots_.find(symbol.identity()); found != slots_.end()) return found->second;
  return slots_.emplace(symbol.identity(), SymbolSlot{symbol, find(symbol)}).first->second;
}

std::optional<Scalar> SymbolValues::find(const Symbol& symbol) const {
  if (const auto found = slots_.find(symbol.identity()); found != slots_.end()) return found->second.value;
  const auto named = unclaimed_.find(symbol.name());
  return named != unclaimed_.end() ? named->second : std::nullopt;
}

SymbolValues::ByName SymbolValues::others(const std::vector<SymbolPlan>& programs) const {
  ByName values;
  for (const auto& [identity, slot] : slots_) {
    if (!slot.value || !is_other(programs, slot.symbol)) continue;
    std::optional<Scalar>& value = values.try_emplace(slot.symbol.name(), slot.value).first->second;
    if (value != slot.value) value.reset();
  }
  values.insert(unclaimed_.begin(), unclaimed_.end());
  return values;
}

void SymbolValues::set_others(const std::vector<SymbolPlan>& programs, ByName values) {
  for (auto& [identity, slot] : slots_) {
    const auto named = values.find(slot.symbol.name());
    if (named != values.end() && is_other(programs, slot.symbol)) slot.value = named->second;
  }
  unclaimed_ = std::move(values);
}

void refuse_unset(const Symbol& symbol) {
  fail("symbol ", quote(symbol.name()), " has no value yet; give it one with set(", symbol.name(), ", value)");
}

}  // namespace weft::detail
