#include "weft/jit/gpu/queued_kernel.hpp"

#include "weft/ir/kernel/total.hpp"
#include "weft/targets/c/piece_printer.hpp"
#include "weft/targets/gpu/print/reductions.hpp"

namespace weft::detail {

std::size_t gpu_partial_bytes(const Body& body) {
  return sizeof(std::uint64_t) * (first_word_of_total(body, body.reductions.size()) * gpu_reducing_blocks +
                                  words_of_stores(body) * most_gathering_threads);
}

GpuHandle load_source(const Gpu& gpu, std::string source) {
  const GpuCompilation job{.source = std::move(source), .architecture = gpu.properties().architecture};
  return gpu.load_module(compile_cached(gpu_compiler(gpu), job).image);
}

QueuedKernel::QueuedKernel(const GpuVariants& variants, const GpuSchedule& schedule, const Invocation& invocation,
                           const Gpu& gpu)
    : gpu_(gpu),
      module_(variants.module(schedule.variant, gpu)),
      shape_{.grid = schedule.geometry.grid, .block = schedule.geometry.block},
      reductions_(static_cast<unsigned>(variants.function().body().reductions.size())),
      joining_widths_(joining_widths(schedule.geometry.pieces)),
      words_(gpu_arguments(module_.parameters, schedule.geometry, invocation)) {
  addresses_.reserve(words_.size());
  for (std::uint64_t& word : words_) addresses_.push_back(&word);
  for (const GpuVariants& pass : variants.earlier_passes())
    earlier_passes_.emplace_back(pass, pass.options(), invocation, gpu);
}

void QueuedKernel::set_scalar(int index, Scalar value) {
  words_[index] = value.bits();
  for (QueuedKernel& pass : earlier_passes_) pass.set_scalar(index, value);
}

void QueuedKernel::enqueue(void* partials, void* stream) const {
  for (const QueuedKernel& pass : earlier_passes_) pass.enqueue(partials, stream);
  if (module_.parameters.empty() || module_.parameters.back().kind != GpuParameter::Kind::partials) {
    gpu_.launch(module_.entry, shape_, addresses_.data(), stream);
    return;
  }
  std::vector<void*> addresses = addresses_;
  addresses.back() = &partials;
  gpu_.launch(module_.entry, shape_, addresses.data(), stream);
  for (std::int64_t width : joining_widths_) {
    addresses[addresses.size() - 2] = &width;
    gpu_.launch(module_.entry, shape_, addresses.data(), stream);
  }

  unsigned blocks = shape_.grid[0];
  if (module_.finish == nullptr || blocks == 1) return;
  std::array<void*, 2> finishing{&partials, &blocks};
  gpu_.launch(module_.finish, {.grid = {reductions_, 1, 1}, .block = {gpu_finishing_threads, 1, 1}}, finishing.data(),
              stream);
}

}  // namespace weft::detail
