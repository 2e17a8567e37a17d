#pragma once

#include "weft/jit/gpu/variants.hpp"

namespace weft::detail {

/// The device memory that a launch of this body may need for its reductions.
std::size_t gpu_partial_bytes(const Body& body);

/// Compiles source that contracts nothing, through the disk cache, and loads it.
GpuHandle load_source(const Gpu& gpu, std::string source);

/// A loaded variant with its arguments and grid, ready to be put on a stream.
class QueuedKernel {
 public:
  QueuedKernel(const GpuVariants& variants, const GpuOptimConfig& options, const Invocation& invocation, const Gpu& gpu)
      : QueuedKernel(variants, variants.schedule(options, invocation, gpu.properties()), invocation, gpu) {}
  QueuedKernel(const QueuedKernel&) = delete;
  QueuedKernel& operator=(const QueuedKernel&) = delete;
  ~QueuedKernel() = default;

  void set_scalar(int index, Scalar value);
  void enqueue(void* partials, void* stream) const;

 private:
  QueuedKernel(const GpuVariants& variants, const GpuSchedule& schedule, const Invocation& invocation, const Gpu& gpu);

  const Gpu& gpu_;
  const GpuModule& module_;
  GpuLaunchShape shape_;
  unsigned reductions_;
  std::list<QueuedKernel> earlier_passes_;
  std::vector<std::int64_t> joining_widths_;
  std::vector<std::uint64_t> words_;
  mutable std::vector<void*> addresses_;  ///< of the words; drivers take it as writable, but only read it
};

}  // namespace weft::detail
