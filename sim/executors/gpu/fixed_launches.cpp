#include "weft/sim/executors/gpu/fixed_launches.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/code_key.hpp"
#include "weft/jit/gpu/queued_kernel.hpp"
#include "weft/sim/executors/gpu/launch_queue.hpp"

namespace weft::detail {
namespace {

/// All of the calls that a printer may use.
std::string layout_of(const std::vector<FixedCall>& calls) {
  std::string text;
  for (const FixedCall& call : calls) {
    const std::vector<Input>& inputs = call.function->body().inputs;
    text += concat(call.invocation.cells);
    for (const Buffer& buffer : call.invocation.buffers) text += concat(buffer.box, buffer.strides);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i].symbol && inputs[i].kind != Input::Kind::report_address)
        text += concat(' ', call.invocation.scalars[i].bits());
    }
  }
  return text;
}

/// A kernel without parts, such as a periodic boundary that a deep halo stands in for, touches nothing.
Box cells_to_check(const KernelTask& task, const TilePart* first_part) {
  return first_part != nullptr ? task.box : Box{task.box.lower, task.box.lower};
}

}  // namespace

FixedLaunches::FixedLaunches(const TiledTask& tiled, Workspace& workspace, const DeviceScalars& scalars,
                             std::vector<Printer> ways)
    : tiled_(tiled), fields_(workspace.arrays), ways_(std::move(ways)), steps_(tiled, workspace) {
  tasks_.reserve(tiled.body.size());
  for_each_task<KernelTask>(tiled.body, [&](const KernelTask& task) {
    resident_ += symbols_.emplace_back(task.function.body(), scalars).resident().size() * tiled.schedule.steps();
    for (const int field : tasks_.emplace_back(task, workspace).fields()) {
      if (workspace.plan.fields[field].storage == Storage::array && std::ranges::count(arrays_, field) == 0)
        arrays_.push_back(field);
    }
  });
}

FixedLaunches::Code& FixedLaunches::code_for(std::vector<FixedCall> calls) {
  Code& code = code_[layout_of(calls)];
  if (!code.calls.empty()) return code;
  for (std::size_t number = 0; number < calls.size(); ++number) {
    calls[number].resident = symbols_[number].resident();
    calls[number].parameters = steps_.parameters()[number];
  }
  code = {std::move(calls), std::vector<Loaded>(ways_.size())};
  return code;
}

const FixedLaunches::Loaded& FixedLaunches::load(Code& code, std::size_t way) const {
  Loaded& loaded = code.ways[way];
  if (loaded.launcher) return loaded;
  FixedKernel kernel = ways_[way](code.calls, arrays_);
  const Gpu& gpu = Gpu::of(fields_.placement().device);
  loaded.module = load_source(gpu, std::move(kernel.source));
  void* const entry = gpu.function(loaded.module, gpu_fixed_entry);
  if (kernel.dynamic_shared_bytes > 0) gpu.allow_shared_bytes(entry, kernel.dynamic_shared_bytes);
  const GpuLaunchShape shape{kernel.grid, kernel.block, kernel.dynamic_shared_bytes};
  loaded.launcher = std::make_shared<Launcher>(
      [&gpu, entry, shape](LaunchWords words, void* stream) { launch_with_words(gpu, entry, shape, words, stream); });
  return loaded;
}

std::vector<CompileJob> FixedLaunches::jobs(std::optional<std::size_t> only) {
  // The step may have yet to set the symbols.
  std::vector<FixedCall> calls;
  for (const TaskArguments& arguments : tasks_) {
    const KernelTask& task = arguments.task();
    const TilePart* part = first_part_of(task);
    if (task.box.empty() && part != nullptr) return {};
    const Box cells = cells_to_check(task, part);
    CallArguments call{
        .buffers = arguments.buffers(), .box = cells, .frame = task.frame.value_or(cells), .are_parts = true};
    const std::vector<Input>& inputs = arguments.body().inputs;
    for (int input = 0; input < std::ssize(inputs) && inputs[input].symbol; ++input) {
      if (arguments.is_structural(input)) return {};
      call.symbols.push_back(Scalar::from_bits(inputs[input].type, 0));
    }
    calls.push_back({&task.function, check_call(task.function, std::move(call)).invocation, arguments.fields()});
  }
  Code* code = &code_for(std::move(calls));
  std::vector<CompileJob> jobs;
  for (std::size_t way = 0; way < ways_.size(); ++way) {
    if (only.value_or(way) == way) jobs.emplace_back([this, code, way] { load(*code, way); });
  }
  return jobs;
}

std::string FixedLaunches::identity() const {
  std::string text = concat(tiled_.schedule.steps());
  for (const TaskArguments& task : tasks_) {
    text += concat('\n', code_key(task.task().function), task.task().box);
    for (const int field : task.fields()) text += concat(' ', field);
    for (const Buffer& buffer : task.buffers()) text += concat(buffer.box, buffer.strides);
  }
  return text;
}

void FixedLaunches::claim() {
  for (int step = 0; step < tiled_.schedule.steps(); ++step) {
    for (const Task& task : tiled_.body) {
      if (const auto* kernel = task.as<KernelTask>()) fields_.claim(*kernel);
      if (const auto* swap = task.as<RotateTask>()) fields_.rotate(*swap);
    }
  }
  steps_.swap_back();
}

const TilePart* FixedLaunches::first_part_of(const KernelTask& kernel) const {
  const auto is_it = [&](const Task& member) { return member.as<KernelTask>() == &kernel; };
  const auto link = std::ranges::find_if(tiled_.body, is_it) - tiled_.body.begin();
  for (const auto& step : tiled_.schedule.parts) {
    if (!step[link].empty()) return &step[link].front();
  }
  return nullptr;
}

/// A rank may have none of a kernel's own cells, and yet compute some of its neighbours'.
Invocation FixedLaunches::checked_call(std::size_t number) const {
  const TaskArguments& task = tasks_[number];
  const TilePart* part = first_part_of(task.task());
  CheckedCall call = task.check(task.buffers(), cells_to_check(task.task(), part));
  if (call.empty && part != nullptr) {
    std::vector<Buffer> unmoved = std::move(call.invocation.buffers);
    call = task.check(*part);
    call.invocation.buffers = std::move(unmoved);
  }
  return std::move(call.invocation);
}

void FixedLaunches::launch(LaunchQueue& queue, std::size_t way, std::span<void* const> spares) {
  CallKey key;
  std::vector<std::uint64_t> words;
  words.reserve(arrays_.size() + spares.size() + steps_.parameter_count());
  for (const int field : arrays_) words.push_back(reinterpret_cast<std::uintptr_t>(fields_.buffer(field).data));
  for (void* const spare : spares) words.push_back(reinterpret_cast<std::uintptr_t>(spare));
  const std::size_t first_symbol = words.size();
  words.resize(first_symbol + steps_.parameter_count());
  queue.reserve(resident_);
  std::vector<std::uint64_t> own;
  for (std::size_t number = 0; number < tasks_.size(); ++number) {
    for (int step = 0; const std::vector<int>& parameters : steps_.parameters()[number]) {
      own.resize(parameters.size());
      symbols_[number].pass(steps_.symbols_of(number, step++), queue, own);
      for (std::size_t input = 0; input < own.size(); ++input) words[first_symbol + parameters[input]] = own[input];
    }
    TaskArguments& task = tasks_[number];
    if (task.report_address() != nullptr) words.push_back(reinterpret_cast<std::uintptr_t>(task.report_address()));
    std::ranges::copy(task.key(), std::back_inserter(key));
  }
  const auto check = [&] {
    std::vector<FixedCall> calls;
    calls.reserve(tasks_.size());
    for (const TaskArguments& task : tasks_)
      calls.push_back({&task.task().function, checked_call(calls.size()), task.fields()});
    return &code_for(std::move(calls));
  };
  const Loaded& loaded = load(*prepared_.get(key, check), way);
  claim();
  queue.add(loaded.launcher, words);
}

}  // namespace weft::detail
