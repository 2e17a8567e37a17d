#pragma once

#include <optional>
#include <unordered_map>

#include "weft/ir/core/scalar.hpp"
#include "weft/ir/formula/symbol.hpp"
#include "weft/ir/program/statement_node.hpp"

namespace weft::detail {

/// A value as it was given or computed. Each kernel converts it to the type that the symbol has there.
struct SymbolSlot {
  Symbol symbol;
  std::optional<Scalar> value{};
};

/// The symbols of a Simulation, `time_step()` among them.
class SymbolValues {
 public:
  SymbolValues() : time_(&slot(time_step_symbol())) { set_step(0); }
  SymbolValues(const SymbolValues&) = delete;
  SymbolValues& operator=(const SymbolValues&) = delete;
  ~SymbolValues() = default;

  /// It stays where it is.
  SymbolSlot& slot(const Symbol& symbol) {
    return slots_.try_emplace(symbol.identity(), SymbolSlot{symbol}).first->second;
  }

  [[nodiscard]] std::optional<Scalar> find(const Symbol& symbol) const {
    const auto found = slots_.find(symbol.identity());
    return found == slots_.end() ? std::nullopt : found->second.value;
  }

  [[nodiscard]] std::int64_t step() const { return time_->value->as<std::int64_t>(); }
  void set_step(std::int64_t step) { time_->value = step; }

 private:
  std::unordered_map<const void*, SymbolSlot> slots_;
  SymbolSlot* time_;
};

[[noreturn]] void refuse_unset(const Symbol& symbol);

}  // namespace weft::detail
