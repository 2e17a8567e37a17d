#include "weft/jit/gpu/queued_kernel.hpp"

#include "weft/targets/gpu/print/reductions.hpp"

namespace weft::detail {

std::size_t gpu_partial_bytes(const Body& body) {
  return body.reductions.size() * sizeof(std::uint64_t) * gpu_reducing_blocks;
}

GpuHandle load_source(const Gpu& gpu, std::string source) {
  const GpuCompilation job{.source = std::move(source), .architecture = gpu.properties().architecture};
  return gpu.load_module(compile_cached(gpu_compiler(gpu.device().target()), job).image.data());
}

QueuedKernel::QueuedKernel(const GpuVariants& variants, const GpuSchedule& schedule, const Invocation& invocation,
                           const Gpu& gpu)
    : gpu_(gpu),
      module_(variants.module(schedule.variant, gpu)),
      shape_{.grid = schedule.geometry.grid, .block = schedule.geometry.block},
      words_(gpu_arguments(module_.parameters, schedule.geometry, invocation)) {
  addresses_.reserve(words_.size());
  for (std::uint64_t& word : words_) addresses_.push_back(&word);
}

void QueuedKernel::enqueue(void* partials, void* stream) const {
  if (module_.finish == nullptr) {
    gpu_.launch(module_.entry, shape_, addresses_.data(), stream);
    return;
  }
  std::vector<void*> addresses = addresses_;
  addresses.back() = &partials;
  gpu_.launch(module_.entry, shape_, addresses.data(), stream);

  unsigned blocks = shape_.grid[0];
  if (blocks == 1) return;
  std::array<void*, 2> finishing{&partials, &blocks};
  gpu_.launch(module_.finish, {.block = {gpu_finishing_threads, 1, 1}}, finishing.data(), stream);
}

}  // namespace weft::detail
