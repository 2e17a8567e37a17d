#include <algorithm>
#include <set>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/stage_function.hpp"
#include "weft/plan/reference/passes.hpp"

namespace weft::detail {
namespace {

/// What has a value at some point of the first step.
struct Valued {
  std::set<const void*> symbols{};
  bool all = false;  ///< a call of the user's may have set any
};

class SymbolListing {
 public:
  explicit SymbolListing(Plan& plan) : plan_(plan) {}

  void walk(const Block& block, Valued& valued) {
    for (const Task& task : block) {
      if (const auto* kernel = task.as<KernelTask>()) note(kernel->function, valued);
      if (const auto* scalar = task.as<ScalarTask>()) {
        note(scalar->function, valued);
        note_result(scalar->symbol, scalar->function.body().fields.front().dtype, valued);
      }
      valued.all = valued.all || task.as<CallTask>() != nullptr;
      // A symbol that only one branch sets is reported when it is read, if it comes to that.
      for_each_block(task, [&](const Block& inner) { walk(inner, valued); });
    }
  }

 private:
  SymbolPlan* entry_of(const Symbol& symbol, DType type) {
    if (symbol.same_as(time_step_symbol()) || is_own_symbol(symbol)) return nullptr;
    const auto [position, is_new] = positions_.try_emplace(symbol.identity(), plan_.symbols.size());
    if (is_new) plan_.symbols.push_back({symbol, symbol.dtype().value_or(type)});
    return &plan_.symbols[position->second];
  }

  void note_result(const Symbol& symbol, DType type, Valued& valued) {
    entry_of(symbol, type);
    valued.symbols.insert(symbol.identity());
  }

  void note(const KernelFunction& function, Valued& valued) {
    for (const Input& input : function.body().inputs) {
      if (!input.symbol) continue;
      if (input.symbol->same_as(point_number_symbol()))
        fail("'point_number' has a value only in a source or a receiver");
      SymbolPlan* entry = entry_of(*input.symbol, input.type);
      if (entry != nullptr && !valued.all && !valued.symbols.contains(input.symbol->identity())) entry->is_input = true;
    }
    for (const Reduction& reduction : function.body().reductions) {
      if (reduction.symbol) note_result(*reduction.symbol, reduction.result_type, valued);
    }
  }

  Plan& plan_;
  std::unordered_map<const void*, std::size_t> positions_;
};

}  // namespace

void list_symbols(Plan& plan) {
  Valued valued;
  SymbolListing(plan).walk(plan.reference, valued);
}

}  // namespace weft::detail
