#include "weft/jit/gpu_placement.hpp"

#include <bit>
#include <mutex>

#include "weft/ir/call/check_call.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/runtime/array_storage.hpp"
#include "weft/runtime/report_log.hpp"

namespace weft::detail {
namespace {

Device device_for_call(const KernelFunction& function, const std::vector<ArgumentValue>& fields,
                       std::optional<Device> device) {
  for (std::size_t field = 0; field < fields.size(); ++field) {
    const auto* view = std::get_if<View>(&fields[field]);
    if (view == nullptr || view->device().is_host()) continue;
    const std::string name = quote(function.body().fields[field].field.name());
    if (view->device().target() != function.target() || view->device() != device.value_or(view->device())) {
      fail("the view for ", name, " is on ", view->device(), ", but kernel ", quote(function.name()), " runs on ",
           device ? concat(*device) : concat(function.target()), "; copy it to an Array");
    }
    if (std::bit_cast<std::uintptr_t>(view->buffer().data) % size_of(view->dtype()) != 0) {
      fail("the view for ", name, " is not aligned to its ", size_of(view->dtype()), "-byte elements, as a GPU needs");
    }
    device = view->device();
  }
  if (device) return *device;
  const Device usual = default_device();
  return usual.target() == function.target() ? usual : Device(function.target());
}

// Memory that is borrowed twice has two copies on the GPU, so it overlaps only where it came from.
void check_borrowed_memory(const KernelFunction& function, const std::vector<ArgumentValue>& fields, Device device) {
  std::vector<Buffer> buffers;
  bool any_borrowed = false;
  for (const ArgumentValue& field : fields) {
    const auto* array = std::get_if<Array>(&field);
    const std::optional<View> memory = array != nullptr ? storage_of(*array).foreign_memory() : std::get<View>(field);
    buffers.push_back(memory ? memory->buffer() : storage_of(*array).buffer(device));
    any_borrowed |= memory && memory->device() != device;
  }
  if (any_borrowed) check_arrays(function, std::move(buffers));
}

}  // namespace

GpuPlacement::GpuPlacement(const KernelFunction& function, std::vector<ArgumentValue>& fields,
                           const CallOptions& options)
    : gpu_(Gpu::of(device_for_call(function, fields, options.device))),
      stream_(options.stream.value_or(gpu_.stream())),
      has_own_stream_(options.stream.has_value()) {
  check_borrowed_memory(function, fields, device());
  for (ArgumentValue& field : fields) {
    const auto* view = std::get_if<View>(&field);
    if (view == nullptr) continue;
    has_views_ = true;
    if (view->device().is_host()) field = borrowed_.emplace_back(Array::borrow(*view));
  }
}

void GpuPlacement::wait() const { gpu_.synchronize(stream_); }

Array GpuPlacement::download(const View& view) const {
  wait();
  const Array copy = Array::copy_of(view);
  storage_of(copy).acquire(Device::host(), Intent::read, {});
  return copy;
}

void GpuPlacement::run(const std::function<void()>& queue) const {
  // Whoever works with Views on a stream of their own waits unseen, so the next such call must tell them.
  if (has_views_ && has_own_stream_) ReportLog::of_gpu_calls().throw_reported();
  const bool waits = has_views_ && !has_own_stream_;

  // A host View is written back whole, so threads that each compute their own box of it must take turns.
  static std::mutex turn;
  std::unique_lock lock(turn, std::defer_lock);
  if (!borrowed_.empty()) lock.lock();

  // Also after a failure: the memory may be gone by the time the Arrays are.
  const auto give_back = [&] {
    for (const Array& array : borrowed_) storage_of(array).flush();
  };
  try {
    queue();
  } catch (...) {
    give_back();
    throw;
  }
  if (waits) gpu_.synchronize(stream_);
  give_back();
  if (waits || !borrowed_.empty()) ReportLog::of_gpu_calls().throw_reported();
}

}  // namespace weft::detail
