#include "weft/sim/executors/time_block_executor.hpp"

#include <algorithm>

#include "weft/ir/core/error.hpp"

namespace weft::detail {

TimeBlockExecutor::TimeBlockExecutor(const TiledTask& task, Workspace& workspace)
    : Executor(workspace), task_(task), opening_(make_executor(task.opening, workspace)) {
  for (const Task& member : task.body) {
    const auto* scalar = member.as<ScalarTask>();
    scalars_.push_back(scalar != nullptr ? std::make_unique<ScalarExecutor>(*scalar, workspace) : nullptr);
    if (scalar != nullptr) written_.push_back(&workspace.symbols.slot(scalar->symbol));
  }
}

void TimeBlockExecutor::repeat(std::int64_t count, Clock clock) {
  for (std::int64_t blocks = (count + task_.schedule.steps() - 1) / task_.schedule.steps(); blocks > 0; --blocks) {
    const auto steps = static_cast<int>((count + blocks - 1) / blocks);
    run_time_block(steps, clock);
    count -= steps;
  }
}

void TimeBlockExecutor::run_time_block(int steps, Clock clock) {
  if (steps == 1 && !task_.alone.empty()) {
    if (!alone_) alone_ = make_executor(task_.alone, workspace());
    alone_->repeat(1, clock);
    return;
  }
  opening_->run();
  try {
    rehearse(steps, clock);
  } catch (const Error&) {
    if (steps == 1 || workspace().plan.grid.sharing() != nullptr) throw;  // other processes take the whole pass
    // The steps before the one that is refused still run, as they would without tiles.
    for (int step = 0; step < steps; ++step) run_time_block(1, clock);
    return;
  }
  finish_time_block();
}

/// Changes nothing if it throws.
void TimeBlockExecutor::rehearse(int steps, Clock clock) {
  SymbolValues& symbols = workspace().symbols;
  const std::int64_t first_step = symbols.step();
  std::vector<std::optional<Scalar>> old_values;
  std::ranges::transform(written_, std::back_inserter(old_values), &SymbolSlot::value);
  std::vector<const RotateTask*> rotations;
  start_time_block(steps);
  try {
    for (int step = task_.schedule.steps() - steps; step < task_.schedule.steps(); ++step) {
      rehearse_step(step, rotations);
      if (clock == Clock::advances) symbols.set_step(symbols.step() + 1);
    }
  } catch (...) {
    for (; !rotations.empty(); rotations.pop_back()) workspace().arrays.rotate_back(*rotations.back());
    for (std::size_t k = 0; k < written_.size(); ++k) written_[k]->value = old_values[k];
    symbols.set_step(first_step);
    throw;
  }
}

void TimeBlockExecutor::rehearse_step(int step, std::vector<const RotateTask*>& rotations) {
  const bool is_last = step + 1 == task_.schedule.steps();
  for (std::size_t position = 0; position < task_.body.size(); ++position) {
    if (task_.body[position].as<KernelTask>() != nullptr)
      add_kernel(position, task_.schedule.parts[step][position], is_last);
    if (scalars_[position]) scalars_[position]->run();
    if (const auto* rotate = task_.body[position].as<RotateTask>()) {
      workspace().arrays.rotate(*rotate);
      rotations.push_back(rotate);
    }
  }
}

}  // namespace weft::detail
