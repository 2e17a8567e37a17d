#include "tools/weft/show/gpu_calls.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "weft/ir/call/check_call.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/plan/schedule/pipeline_tiles.hpp"
#include "weft/runtime/memory/layout.hpp"
#include "weft/sim/executors/field_arrays.hpp"
#include "weft/sim/executors/gpu/steps_ahead.hpp"
#include "weft/targets/gpu/print/joined_columns.hpp"
#include "weft/targets/gpu/print/pipeline.hpp"

namespace weft::tool {
namespace {

Buffer imagined_buffer(const detail::Plan& plan, int number) {
  const detail::FieldPlan& field = plan.fields[number];
  const Buffer dense = detail::imagined_array(field, number, field.halo);
  if (field.storage != detail::Storage::array) return dense;
  Buffer buffer = detail::storage_of(detail::allocate_for(plan, plan.fields[field.owner])).layout();
  buffer.data = static_cast<std::byte*>(dense.data) + detail::lead_bytes(buffer);
  return buffer;
}

Invocation checked_call(const detail::Plan& plan, const detail::KernelTask& task) {
  const detail::Body& body = task.function.body();
  detail::CallArguments call{.box = task.box, .frame = task.frame.value_or(task.box), .are_parts = true};
  for (const detail::FieldUse& use : body.fields)
    call.buffers.push_back(imagined_buffer(plan, plan.number_of(use.field)));
  for (const detail::Input& input : body.inputs) {
    if (input.symbol) call.symbols.push_back(Scalar::from_bits(input.type, 0));
  }
  return detail::check_call(task.function, std::move(call)).invocation;
}

}  // namespace

std::optional<Invocation> gpu_call_of(const detail::Plan& plan, const detail::KernelTask& task) {
  if (!task.dense || task.box.empty() || task.function.body().index_list || task.function.body().reduces_into_field)
    return std::nullopt;
  try {
    return checked_call(plan, task);
  } catch (const Error&) {
    return std::nullopt;  // zero is no value for one of its symbols
  }
}

std::vector<int> resident_inputs(const detail::KernelTask& task, const detail::QueuedTask* queue) {
  if (queue == nullptr) return {};
  std::set<const void*> changing{detail::time_step_symbol().identity()};
  for (const detail::SymbolPlan& entry : queue->symbols) changing.insert(entry.symbol.identity());
  detail::for_each_task<detail::ScalarTask>(
      queue->body, [&](const detail::ScalarTask& scalar) { changing.insert(scalar.symbol.identity()); });
  std::vector<int> resident;
  const std::vector<detail::Input>& inputs = task.function.body().inputs;
  for (int input = 0; input < std::ssize(inputs) && inputs[input].symbol; ++input) {
    if (changing.contains(inputs[input].symbol->identity())) resident.push_back(input);
  }
  return resident;
}

detail::FixedKernel print_as_one(const detail::Plan& plan, const detail::TiledTask& tiled,
                                 const detail::QueuedTask* queue, const detail::GpuProperties& card) {
  std::vector<detail::FixedCall> calls;
  std::vector<int> arrays;
  const detail::SymbolParameters parameters(tiled);
  detail::for_each_task<detail::KernelTask>(tiled.body, [&](const detail::KernelTask& task) {
    calls.push_back(
        {&task.function, checked_call(plan, task), {}, resident_inputs(task, queue), parameters.numbers[calls.size()]});
    for (const detail::FieldUse& use : task.function.body().fields) {
      const int field = calls.back().arrays.emplace_back(plan.number_of(use.field));
      if (plan.fields[field].storage == detail::Storage::array && std::ranges::count(arrays, field) == 0)
        arrays.push_back(field);
    }
  });
  const detail::Schedule& schedule = tiled.schedule;
  if (schedule.is_independent()) {
    return detail::print_joined_columns(std::move(calls), arrays, schedule.last_whole_axis(),
                                        static_cast<int>(schedule.shape[0]));
  }
  const auto line = std::get<detail::Pipeline>(detail::pipeline_of(plan, tiled));
  const std::optional<detail::PipelineLayout> layout = schedule.is_given
                                                           ? detail::layout_in_tiles(plan, line, schedule.shape, card)
                                                           : detail::likely_layout(plan, line, card);
  if (!layout) detail::fail("no tile of the fused stages fits ", card.architecture, "; set 'option tile = false'");
  return detail::print_pipeline(calls, arrays, line, *layout, card);
}

}  // namespace weft::tool
