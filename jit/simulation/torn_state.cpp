#include "weft/jit/simulation/torn_state.hpp"

#include <algorithm>
#include <set>

#include "weft/ir/core/message.hpp"
#include "weft/ir/plan/contacts.hpp"
#include "weft/ir/program/offload.hpp"

namespace weft::detail {

void TornState::tear(const Program& program, const Plan& plan, std::int64_t step) {
  step_ = step;
  // What a step writes before it reads, the next attempt mends.
  for (const Field& field : find_offload_variables(program).inout) names_[field.identity()] = field.name();
  // `is_input` says the same more exactly, but only up to the first call.
  Effects effects;
  std::set<const void*> read_first;
  for (const Task& task : plan.reference) {
    const Effects own = effects_of(plan, task);
    std::ranges::set_difference(own.reads, effects.writes, std::inserter(read_first, read_first.end()));
    effects.add(own);
  }
  for (const SymbolPlan& entry : plan.symbols) {
    const void* identity = entry.symbol.identity();
    if ((effects.opaque ? read_first.contains(identity) : entry.is_input) && effects.writes.contains(identity))
      names_[identity] = entry.symbol.name();
  }
}

void TornState::check(std::string_view function) const {
  if (names_.empty()) return;
  std::set<std::string> sorted;
  for (const auto& [identity, name] : names_) sorted.insert(name);
  std::string list;
  for (const std::string& name : sorted) list += (list.empty() ? "" : ", ") + quote(name);
  fail(quote(function), " cannot go on, because an exception ended step ", step_, " halfway, and left ", list,
       " between two steps; load a checkpoint, or restore the values and call 'set_step'");
}

}  // namespace weft::detail
