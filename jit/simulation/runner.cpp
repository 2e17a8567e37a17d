#include "weft/jit/simulation/runner.hpp"
#include "weft/jit/simulation/ranks.hpp"

namespace weft::detail {

Runner::Runner(const PlanRequest& request, const Placement& placement, SymbolValues& symbols)
    : plan_(make_plan(request)), workspace_{plan_, FieldArrays(plan_, placement), symbols}, tracker_(plan_) {}

GhostState Runner::check(const GhostState& ghosts, std::int64_t steps) {
  for (const SymbolPlan& entry : plan_.symbols) {
    if (entry.is_input && !workspace_.symbols.find(entry.symbol)) refuse_unset(entry.symbol);
  }
  return tracker_.after(ghosts, steps);
}

void Runner::run(std::int64_t steps, Clock clock, std::function<void(const CallTask&)> call) {
  started_ = false;
  if (!root_) root_ = make_step(plan_.step, workspace_);
  workspace_.call = std::move(call);
  const bool is_shared = plan_.grid.sharing() != nullptr;
  if (is_shared) check_ranks_agree(plan_, workspace_.symbols, steps);
  arrays().acquire();
  started_ = true;
  try {
    if (is_shared) make_step(plan_.opening, workspace_)->run();
    root_->repeat(steps, clock);
    if (is_shared) make_step(plan_.closing, workspace_)->run();
  } catch (...) {
    workspace_.posts.clear();  // transfers that were cut short may still touch their memory
    arrays().release();
    throw;
  }
  arrays().release();
}

}  // namespace weft::detail
