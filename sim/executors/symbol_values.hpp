#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "weft/ir/core/scalar.hpp"
#include "weft/ir/formula/symbol.hpp"
#include "weft/ir/kernel/total.hpp"
#include "weft/plan/plan.hpp"

namespace weft::detail {

/// A value as it was given or computed. Each kernel converts it to the type that the symbol has there.
struct SymbolSlot {
  Symbol symbol;
  std::optional<Scalar> value{};
  Total total{};  ///< behind the last result of a reduction, for a kernel that `continues_totals`
};

/// The symbols of a Simulation, `time_step()` among them.
class SymbolValues {
 public:
  SymbolValues() : time_(&slot(time_step_symbol())) { set_step(0); }
  SymbolValues(const SymbolValues&) = delete;
  SymbolValues& operator=(const SymbolValues&) = delete;
  ~SymbolValues() = default;

  /// It stays where it is.
  SymbolSlot& slot(const Symbol& symbol);

  [[nodiscard]] std::optional<Scalar> find(const Symbol& symbol) const;

  /// The values of the user's symbols besides the Program's, by name. There is none where namesakes differ.
  using ByName = std::map<std::string, std::optional<Scalar>>;
  [[nodiscard]] ByName others(const std::vector<SymbolPlan>& programs) const;

  /// A symbol that is not known yet finds its value here when it is first used.
  void set_others(const std::vector<SymbolPlan>& programs, ByName values);

  [[nodiscard]] std::int64_t step() const { return time_->value->as<std::int64_t>(); }
  void set_step(std::int64_t step) { time_->value = step; }

 private:
  std::unordered_map<const void*, SymbolSlot> slots_;
  ByName unclaimed_;
  SymbolSlot* time_;
};

[[noreturn]] void refuse_unset(const Symbol& symbol);

}  // namespace weft::detail
