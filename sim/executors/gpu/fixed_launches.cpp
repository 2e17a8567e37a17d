#include "weft/sim/executors/gpu/fixed_launches.hpp"

#include <algorithm>

#include "weft/jit/gpu/queued_kernel.hpp"

namespace weft::detail {

FixedLaunches::FixedLaunches(const std::vector<const KernelTask*>& tasks, Workspace& workspace, Printer printer)
    : fields_(workspace.arrays), printer_(std::move(printer)) {
  tasks_.reserve(tasks.size());
  for (const KernelTask* task : tasks) {
    for (const int field : tasks_.emplace_back(*task, workspace).fields()) {
      if (workspace.plan.fields[field].storage == Storage::array && std::ranges::count(arrays_, field) == 0)
        arrays_.push_back(field);
    }
  }
}

const FixedLaunches::Loaded* FixedLaunches::prepare() {
  std::vector<FixedCall> calls;
  calls.reserve(tasks_.size());
  for (const TaskArguments& task : tasks_) {
    calls.push_back({&task.task().function, task.check(task.buffers(), task.task().box).invocation, task.fields()});
  }
  std::optional<FixedKernel> kernel = printer_(std::move(calls), arrays_);
  if (!kernel) return nullptr;
  if (const auto found = loaded_.find(kernel->source); found != loaded_.end()) return &found->second;
  const Gpu& gpu = Gpu::of(fields_.placement().device);
  GpuHandle module = load_source(gpu, kernel->source);
  void* entry = gpu.function(module, gpu_fixed_entry);
  return &loaded_.emplace(kernel->source, Loaded{std::move(module), entry, {kernel->grid, kernel->block}})
              .first->second;
}

bool FixedLaunches::enqueue(std::int64_t tick) {
  CallKey key;
  std::vector<std::uint64_t> words;
  words.reserve(arrays_.size() + 1);
  for (const int field : arrays_) words.push_back(reinterpret_cast<std::uintptr_t>(fields_.buffer(field).data));
  for (TaskArguments& task : tasks_) {
    std::ranges::transform(task.read_symbols(), std::back_inserter(words), &Scalar::bits);
    if (task.report_address() != nullptr) words.push_back(reinterpret_cast<std::uintptr_t>(task.report_address()));
    std::ranges::copy(task.key(), std::back_inserter(key));
  }
  words.push_back(tick);
  const Loaded* loaded = prepared_.get(key, [&] { return prepare(); });
  if (loaded == nullptr) return false;

  std::vector<void*> addresses;
  addresses.reserve(words.size());
  for (std::uint64_t& word : words) addresses.push_back(&word);
  for (const TaskArguments& task : tasks_) fields_.claim(task.task());
  Gpu::of(fields_.placement().device)
      .launch(loaded->entry, loaded->shape, addresses.data(), fields_.placement().stream);
  return true;
}

}  // namespace weft::detail
