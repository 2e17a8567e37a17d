#include "weft/sim/executors/gpu/steps_ahead.hpp"

#include <ranges>
#include <tuple>

#include "weft/ir/program/statement_node.hpp"

namespace weft::detail {

SymbolParameters::SymbolParameters(const TiledTask& tiled) {
  for_each_task<KernelTask>(tiled.body, [&](const KernelTask&) { numbers.emplace_back(tiled.schedule.steps()); });
  std::map<const void*, int> versions;
  std::map<std::tuple<const void*, DType, int>, int> known;
  for (int step = 0; step < tiled.schedule.steps(); ++step) {
    for (auto kernel = numbers.begin(); const Task& task : tiled.body) {
      if (const auto* scalar = task.as<ScalarTask>()) ++versions[scalar->symbol.identity()];
      if (task.as<KernelTask>() == nullptr) continue;
      for (const Input& input : task.as<KernelTask>()->function.body().inputs) {
        if (!input.symbol) continue;
        const void* symbol = input.symbol->identity();
        (*kernel)[step].push_back(
            known.try_emplace({symbol, input.type, versions[symbol]}, known.size()).first->second);
      }
      ++kernel;
    }
    ++versions[time_step_symbol().identity()];
  }
  count = known.size();
}

StepsAhead::StepsAhead(const TiledTask& tiled, Workspace& workspace)
    : tiled_(tiled), workspace_(workspace), parameters_(tiled) {
  before_[&workspace.symbols.slot(time_step_symbol())];
  for_each_task<ScalarTask>(tiled.body, [&](const ScalarTask& task) {
    scalars_.try_emplace(&task, task, workspace);
    before_[&workspace.symbols.slot(task.symbol)];
  });
  after_ = before_;
  for_each_task<KernelTask>(tiled.body, [&](const KernelTask&) { values_.emplace_back(tiled.schedule.steps()); });
}

void StepsAhead::note(Symbols& symbols) {
  for (auto& [slot, value] : symbols) value = slot->value;
}

void StepsAhead::restore(const Symbols& symbols) {
  for (const auto& [slot, value] : symbols) slot->value = value;
}

void StepsAhead::rehearse(std::span<TaskArguments> kernels, Clock clock) {
  note(before_);
  try {
    for (int step = 0; step < tiled_.schedule.steps(); ++step) {
      for (std::size_t kernel = 0; const Task& task : tiled_.body) {
        if (const auto* scalar = task.as<ScalarTask>()) scalars_.at(scalar).run();
        if (task.as<KernelTask>() == nullptr) continue;
        values_[kernel][step] = kernels[kernel].read_symbols();
        ++kernel;
      }
      if (clock == Clock::advances) workspace_.symbols.set_step(workspace_.symbols.step() + 1);
    }
  } catch (...) {
    restore(before_);
    throw;
  }
  note(after_);
  restore(before_);
}

void StepsAhead::advance() {
  restore(after_);
  for (int step = 0; step < tiled_.schedule.steps(); ++step)
    for_each_task<RotateTask>(tiled_.body, [&](const RotateTask& swap) { workspace_.arrays.rotate(swap); });
}

void StepsAhead::go_back() {
  restore(before_);
  swap_back();
}

void StepsAhead::swap_back() const {
  for (int step = 0; step < tiled_.schedule.steps(); ++step) {
    for (const Task& task : std::views::reverse(tiled_.body)) {
      if (const auto* swap = task.as<RotateTask>()) workspace_.arrays.rotate_back(*swap);
    }
  }
}

}  // namespace weft::detail
