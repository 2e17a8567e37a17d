#pragma once

#include <array>
#include <functional>
#include <vector>

#include "weft/ir/core/buffer.hpp"
#include "weft/plan/schedule/windows.hpp"
#include "weft/runtime/gpu/gpu.hpp"

namespace weft::detail {

/// Takes arrays on the host through a GPU, block by block. While one block is computed, the next is uploaded and the
/// one before is downloaded. All the time blocks of a Simulation share it, and so its memory.
class BlockPipeline {
 public:
  struct TimeBlock {
    std::vector<Window> windows{};
    std::vector<Buffer> arrays{};  ///< for each window: on the host, or imagined if it is never copied
    std::int64_t first = 0;        ///< the blocks cover the layers from here
    std::int64_t end = 0;
    std::int64_t layers = 0;  ///< of a block
  };

  /// Queues the kernels of the block that starts at `first`, given each window's memory on the device.
  using Compute = std::function<void(std::int64_t first, const std::vector<Buffer>& windows)>;

  BlockPipeline(Device device, void* stream);

  [[nodiscard]] Device device() const { return gpu_.device(); }
  [[nodiscard]] void* stream() const { return stream_; }

  /// Returns when the arrays on the host are up to date.
  void run(const Plan& plan, const TimeBlock& time_block, const Compute& compute);

 private:
  class Run;
  using Events = std::array<GpuHandle, streamed_slots>;

  const Gpu& gpu_;
  void* stream_;
  GpuHandle uploads_;
  GpuHandle downloads_;
  Events uploaded_;
  Events computed_;
  Events downloaded_;
  std::int64_t bytes_ = 0;
  GpuHandle memory_;
  GpuHandle staging_;  // pinned, and laid out like `memory_`: only such memory is copied while the host goes on
};

}  // namespace weft::detail
