// What Weft is measured against on a GPU: the vendor's copy, and kernels with one thread per cell.
#pragma once

#include <string>
#include <vector>

#include "tools/bench/harness/contest.hpp"
#include "tools/bench/harness/dense.hpp"
#include "weft/runtime/gpu/gpu.hpp"

namespace weft::bench::gpu {

/// Makes a contender of something that is only queued. Several runs share one wait, which would otherwise count.
Contender waited_for(Contender queued, const detail::Gpu& gpu, int runs = 8);

/// A device copy of 2 GiB, whose time is scaled to `traffic` bytes read and written.
Contender copy(const detail::Gpu& gpu, double traffic);

/// One of the plain kernels, with unpadded device copies of its inputs.
template <typename T>
class PlainKernel {
 public:
  PlainKernel(const detail::Gpu& gpu, const std::string& name, const std::vector<Dense<T>>& inputs);

  void enqueue() const;
  /// Uploads `output`, runs once, and downloads it.
  void apply_to(Dense<T>& output) const;

  /// Queues that many steps, in each of which the output becomes the first input.
  void advance(int steps);
  /// Uploads both arrays, advances, and downloads `input`.
  void advance(int steps, const Dense<T>& output, Dense<T>& input);

 private:
  [[nodiscard]] std::size_t bytes() const { return layout_.elements() * sizeof(T); }

  const detail::Gpu& gpu_;
  DenseLayout layout_;
  std::vector<detail::GpuHandle> arrays_;  ///< the output, then the inputs
  detail::GpuHandle module_;
  void* function_;
};

}  // namespace weft::bench::gpu
