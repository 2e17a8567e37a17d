#include "weft/sim/engine/torn_state.hpp"

#include <algorithm>
#include <set>

#include "weft/ir/core/message.hpp"
#include "weft/ir/program/offload.hpp"
#include "weft/plan/accesses.hpp"

namespace weft::detail {

namespace {

/// Finds what a block may read before it is sure to have written it.
void note_first_reads(const Plan& plan, const Block& block, std::set<const void*>& written,
                      std::set<const void*>& read) {
  for (const Task& task : block) {
    if (const auto* loop = task.as<LoopTask>()) {
      note_first_reads(plan, loop->body, written, read);
    } else if (task.as<BranchTask>() != nullptr) {
      for_each_block(task, [&](const Block& side) {
        std::set<const void*> on_side = written;
        note_first_reads(plan, side, on_side, read);
      });
    } else {
      const Effects effects = effects_of(plan, task);
      std::ranges::set_difference(effects.reads, written, std::inserter(read, read.end()));
      written.insert(effects.writes.begin(), effects.writes.end());
    }
  }
}

}  // namespace

void TornState::tear(const Program& program, const Plan& plan, std::int64_t step,
                     const std::map<const void*, std::string>& set_by_calls) {
  step_ = step;
  names_ = set_by_calls;
  // What a step writes before it reads, the next attempt mends.
  for (const Field& field : find_offload_variables(program).inout) names_[field.identity()] = field.name();
  std::set<const void*> written;
  std::set<const void*> read_first;
  note_first_reads(plan, plan.reference, written, read_first);
  const Effects effects = effects_of_all(plan, plan.reference);
  for (const SymbolPlan& entry : plan.symbols) {
    const void* identity = entry.symbol.identity();
    if (read_first.contains(identity) && effects.writes.contains(identity)) names_[identity] = entry.symbol.name();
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
