// The one thing in a printed plan that the planner does not decide: how wide each kernel's vectors are.
#include "weft/plan/print_plan.hpp"

#include <set>

#include "weft/ir/cost/machine.hpp"
#include "weft/jit/cpu/cpu_jit.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/runtime/array_storage.hpp"
#include "weft/sim/executors/field_arrays.hpp"
#include "weft/sim/simulation.hpp"
#include "weft/targets/cpu/schedule.hpp"
#include "weft/targets/gpu/schedule.hpp"

namespace weft::detail {
namespace {

/// Only whole calls widen their vectors for streaming stores.
std::set<const KernelTask*> kernels_in_tiles(const Plan& plan) {
  std::set<const KernelTask*> kernels;
  for_each_task<TiledTask>(plan.step, [&](const TiledTask& tiled) {
    if (!tiled.is_set_aside())
      for_each_task<KernelTask>(tiled.body, [&](const KernelTask& task) { kernels.insert(&task); });
  });
  return kernels;
}

std::optional<int> vector_width(const Plan& plan, const KernelTask& task, CpuUse use) {
  const Body& body = task.function.body();
  if (task.box.empty() || body.reduces_into_field) return std::nullopt;
  Invocation invocation = planned_invocation(task);
  for (const FieldUse& used : body.fields) {
    const FieldPlan& field = plan.fields[plan.fields[plan.number_of(used.field)].owner];
    const Array unallocated = allocate_for(plan, field);
    Buffer& buffer = invocation.buffers.emplace_back(storage_of(unallocated).layout());
    if (!field.strides.empty()) buffer.strides = field.strides;
  }
  if (body.index_list) invocation.cells.upper[0] = invocation.buffers[*body.index_list].box.extent(0);
  if (invocation.cells.empty()) return std::nullopt;
  if (task.function.target() == Target::Cpu) {
    const CpuProperties cpu = host_cpu_at(chosen_instruction_set(task.function));
    return schedule_on_cpu(task.function, profile_of(body), invocation, cpu, use).variant.lanes;
  }
  const GpuTraits traits = gpu_traits(body);
  const GpuOptimConfig overrides = task.function.config().gpu_optim.value_or(GpuOptimConfig{});
  const GpuProperties card = usual_gpu_properties(usual_architecture(task.function.target()));
  return gpu_schedule(body, traits, overrides, gpu_layout(body, traits, invocation), card).variant.lanes();
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Plan& plan) {
  const std::set<const KernelTask*> tiled = kernels_in_tiles(plan);
  print_plan(out, plan, [&](const KernelTask& task) {
    return vector_width(plan, task, tiled.contains(&task) ? CpuUse::tiles : CpuUse::whole_calls);
  });
  return out;
}

}  // namespace weft::detail
