#include "weft/plan/optimize/window_model.hpp"

#include <algorithm>
#include <map>

#include "weft/ir/cost/operation_cost.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/moved_components.hpp"
#include "weft/plan/optimize/arithmetic_cost.hpp"

namespace weft::detail {
namespace {

/// Against the table of costs. The divider of Intel's servers is no wider for AVX-512: a quotient of f64 takes 2 cycles
/// and a root about 3, where an addition takes 1/16.
double divider_slowness_of(const CpuProperties& cpu) {
  return cpu.instruction_set == InstructionSet::Avx512 && cpu.distant_l3 ? 4 : 1.5;
}

bool may_run_in_tiles(const Task& task) {
  const auto* kernel = task.as<KernelTask>();
  if (kernel == nullptr) return task.as<ScalarTask>() != nullptr || task.as<RotateTask>() != nullptr;
  const auto scatters = [](const FieldAccess& access) { return access.writes() && !access.offset; };
  return kernel->box.rank() >= 2 && !kernel->function.body().reduces_into_field &&
         (kernel->role == Role::receivers || std::ranges::none_of(kernel->accesses, scatters));
}

/// For each step: every array once, and again if it is written.
double bytes_through_memory(const Plan& plan, const TiledTask& tiled) {
  std::map<int, double> passes;
  for_each_task<KernelTask>(tiled.body, [&](const KernelTask& task) {
    for (const FieldAccess& access : task.accesses) {
      const double named = access.end_component - access.first_component;
      const double share = (end_of_moved(plan, task, access) - access.first_component) / named;
      passes[access.field] = std::max(passes[access.field], access.writes() ? 2 * share : share);
    }
  });
  for (const int field : tiled.schedule.scratch) passes.erase(field);
  double bytes = 0;
  for (const auto& [field, count] : passes) bytes += count * plan.fields[field].bytes();
  return bytes / tiled.schedule.steps();
}

}  // namespace

double least_gain_from_windows(int threads) { return 1 + std::clamp(threads - 2, 0, 14) / 14.0; }

double CoreWork::time() const { return overlapped(issued, divided); }

WindowModel::WindowModel(const PlanRequest& request, double cached_bytes, bool has_windows)
    : has_windows_(has_windows),
      // These ask for tiles on arrays of any size.
      cached_bytes_(request.options.tile_steps > 1 || !request.options.tile_shape.empty() ? 0 : cached_bytes),
      divider_slowness_(divider_slowness_of(request.machine.cpu)) {}

CoreWork WindowModel::work_of(Op op, double additions) const {
  const OperationCost cost = operation_cost(op);
  if (cost.cpu_issue == cost.cpu_time) return {.issued = additions};
  return {.issued = additions * cost.cpu_issue / cost.cpu_time, .divided = additions * divider_slowness_};
}

CoreWork WindowModel::cell_work_of(const KernelTask& task) const {
  const Body& body = task.function.body();
  CoreWork work;
  for (const NodeId id : reachable(body, effect_roots(body))) {
    if (body.varies(id) != 0) work += work_of(body[id].op, additions_for(body[id]));
  }
  return work;
}

double WindowModel::time_of(const Plan& plan, const Block& block, double byte_time) const {
  double time = 0;
  for (const Task& task : block) {
    const auto* kernel = task.as<KernelTask>();
    const auto* tiled = task.as<TiledTask>();
    const auto* loop = task.as<LoopTask>();
    if (kernel != nullptr && kernel->is_bulk()) {
      time += overlapped(cell_work_of(*kernel).time() * static_cast<double>(kernel->box.cells()),
                         byte_time * bytes_moved(plan, *kernel));
    } else if (tiled != nullptr) {
      time += tiled->is_set_aside() ? time_of(plan, tiled->alone)
                                    : overlapped(time_of(plan, tiled->body, byte_time_in_window),
                                                 byte_time_from_memory * bytes_through_memory(plan, *tiled));
    } else {
      const auto count = static_cast<double>(loop != nullptr ? loop->count : 1);
      for_each_block(task, [&](const Block& inner) { time += count * time_of(plan, inner, byte_time); });
    }
  }
  return time;
}

void WindowModel::add_run(const Plan& plan, std::span<Task> tasks, std::vector<WindowedRun>& runs) const {
  struct Traffic {
    bool comes_from_memory = false;
    double read = 0;
    double written = 0;
  };
  std::map<Variable, Traffic> traffic;
  double idle_time = 0;
  for (const Task& task : tasks) {
    const auto* kernel = task.as<KernelTask>();
    if (kernel == nullptr || !kernel->is_bulk()) continue;
    idle_time -= cell_work_of(*kernel).time() * static_cast<double>(kernel->box.cells()) +
                 byte_time_in_window * bytes_moved(plan, *kernel);
    for (const FieldAccess& access : kernel->accesses) {
      const FieldPlan& field = plan.fields[access.field];
      const double bytes = static_cast<double>(access.cells.cells()) * size_of(field.dtype);
      const int end = end_of_moved(plan, *kernel, access);
      for (int component = access.first_component; component < end; ++component) {
        Traffic& own = traffic.try_emplace({access.field, component}, Traffic{!access.writes()}).first->second;
        if (!access.writes() && own.comes_from_memory) own.read = std::max(own.read, bytes);
        if (access.writes() && !field.is_transient()) own.written = std::max(own.written, bytes);
      }
    }
  }
  double held = 0;
  for (const auto& [variable, own] : traffic) {
    held += std::max(own.read, own.written);
    idle_time += byte_time_from_memory * (own.read + own.written);
  }
  if (held > cached_bytes_) runs.push_back({tasks, idle_time});
}

std::vector<WindowedRun> WindowModel::runs_in(const Plan& plan, Block& block) const {
  std::vector<WindowedRun> runs;
  if (!has_windows_) return runs;
  std::set<const void*> reduced;
  const auto is_reduced = [&](const void* identity) { return reduced.contains(identity); };
  auto first = block.begin();
  for (auto task = first; task != block.end(); ++task) {
    const bool is_tiled = may_run_in_tiles(*task);
    if (!is_tiled || (!reduced.empty() && std::ranges::any_of(effects_of(plan, *task).reads, is_reduced))) {
      add_run(plan, {first, task}, runs);
      first = is_tiled ? task : task + 1;
      reduced.clear();
    }
    if (!is_tiled || task->as<KernelTask>() == nullptr) continue;
    for (const Reduction& reduction : task->as<KernelTask>()->function.body().reductions) {
      if (reduction.symbol) reduced.insert(reduction.symbol->identity());
    }
  }
  add_run(plan, {first, block.end()}, runs);
  return runs;
}

}  // namespace weft::detail
