// In a window's memory the axis of the blocks is the slowest, so any range of layers is one piece. Each layer is
// uploaded once, handed from slot to slot while later blocks still need it, and downloaded once.
#include "weft/sim/executors/gpu/block_pipeline.hpp"

#include <algorithm>
#include <utility>

#include "weft/ir/access/boxes.hpp"
#include "weft/runtime/machine.hpp"
#include "weft/runtime/memory/copy.hpp"

namespace weft::detail {
namespace {

constexpr int slots = streamed_slots;

/// One thread does not keep up with the bus.
void copy_in_parallel(const Buffer& to, const Buffer& from, const Box& elements) {
  constexpr std::int64_t piece_bytes = 1 << 20;
  int longest = 0;
  for (int d = 0; d < elements.rank(); ++d) {
    if (elements.extent(d) >= std::min<std::int64_t>(elements.extent(longest), 32)) longest = d;
  }
  const int rank = std::min(elements.rank(), limits::axes);
  const std::int64_t extent = elements.rank() > 0 ? elements.extent(longest) : 1;
  const std::int64_t pieces = std::clamp<std::int64_t>(elements.cells() * size_of(to.dtype) / piece_bytes, 1, extent);
#pragma omp parallel for schedule(static) if (pieces > 1) num_threads(default_threads())
  for (std::int64_t piece = 0; piece < pieces; ++piece) {
    const Box part = pieces == 1 ? elements
                                 : with_range(elements, longest, elements.lower[longest] + extent * piece / pieces,
                                              elements.lower[longest] + extent * (piece + 1) / pieces);
    copy_elements(part_of(View(to, rank, {}), part), part_of(View(from, rank, {}), part));
  }
}

}  // namespace

class BlockPipeline::Run {
 public:
  Run(BlockPipeline& pipeline, const Plan& plan, const TimeBlock& time_block)
      : pipeline_(pipeline),
        gpu_(pipeline.gpu_),
        plan_(plan),
        time_block_(time_block),
        blocks_((time_block.end - time_block.first + time_block.layers - 1) / time_block.layers) {
    std::int64_t offset = 0;
    for (const Window& window : time_block.windows) {
      offsets_.push_back(offset);
      offset += window.slots() * window.slot_bytes(plan, time_block.layers);
    }
  }

  void run(const Compute& compute) {
    upload(0);
    for (std::int64_t block = 0; block < blocks_; ++block) {
      if (block + 1 >= slots) unpack(block + 1 - slots);
      if (block + 1 < blocks_) upload(block + 1);
      gpu_.make_wait(pipeline_.stream_, pipeline_.uploaded_[block % slots]);
      std::vector<Buffer> buffers;
      for (std::size_t window = 0; window < time_block_.windows.size(); ++window) {
        if (block > 0 && time_block_.windows[window].dimension) hand_on(window, block);
        buffers.push_back(buffer(pipeline_.memory_, window, block));
      }
      compute(start(block), buffers);
      gpu_.record(pipeline_.computed_[block % slots], pipeline_.stream_);
      download(block);
    }
    for (std::int64_t block = std::max<std::int64_t>(blocks_ + 1 - slots, 0); block < blocks_; ++block) unpack(block);
  }

 private:
  [[nodiscard]] std::int64_t start(std::int64_t block) const { return time_block_.first + block * time_block_.layers; }

  /// The slot of a block, in the device's memory or in the staging.
  [[nodiscard]] Buffer buffer(const GpuHandle& memory, std::size_t number, std::int64_t block) const {
    const Window& window = time_block_.windows[number];
    Buffer result = time_block_.arrays[number];
    result.data = static_cast<std::byte*>(memory.get()) + offsets_[number] +
                  block % window.slots() * window.slot_bytes(plan_, time_block_.layers);
    result.read_only = false;
    std::ranges::fill(result.ghost, 0);
    std::ranges::copy(window.cells.lower, result.box.lower.begin());
    std::ranges::copy(window.cells.upper, result.box.upper.begin());
    std::int64_t stride = 1;
    const Index order = plan_.axis_order_for(plan_.fields[window.field].field);
    for (int level = 0; level < result.dimensions(); ++level) {
      const int d = level < order.size() ? static_cast<int>(order[level]) : level;
      if (d != window.dimension) result.strides[d] = std::exchange(stride, stride * result.box.extent(d));
    }
    if (!window.dimension) return result;
    result.strides[*window.dimension] = stride;
    result.box =
        with_range(result.box, *window.dimension, start(block) + window.below, start(block + 1) + window.above);
    return result;
  }

  /// The elements of a slot that the time block touches, within these layers.
  [[nodiscard]] static Box elements(const Window& window, const Buffer& slot, std::int64_t lower, std::int64_t upper) {
    const int d = *window.dimension;
    return with_range(slot.box, d, std::max(lower, window.cells.lower[d]), std::min(upper, window.cells.upper[d]));
  }

  /// Calls `visit` with each window's number and the elements that arrive, or leave, with a block.
  template <class Visit>
  void for_each_transfer(CopyKind kind, std::int64_t block, const Visit& visit) const {
    const bool arrives = kind == CopyKind::upload;
    const bool takes_all = block == (arrives ? 0 : blocks_ - 1);
    for (std::size_t number = 0; number < time_block_.windows.size(); ++number) {
      const Window& window = time_block_.windows[number];
      if (!(arrives ? window.uploaded : window.downloaded) || !(window.dimension || takes_all)) continue;
      const Buffer slot = buffer(pipeline_.staging_, number, block);
      const Box moving =
          !window.dimension
              ? slot.box
              : elements(window, slot, start(block) + (arrives && !takes_all ? window.above : window.below),
                         start(block + 1) + (arrives || takes_all ? window.above : window.below));
      if (!moving.empty()) visit(number, slot, moving);
    }
  }

  void queue_copy(CopyKind kind, const Buffer& to, const Buffer& from, const Box& moving, void* stream) const {
    const auto bytes = static_cast<std::size_t>(moving.cells() * size_of(to.dtype));
    gpu_.copy({kind, to.address(moving.lower), from.address(moving.lower), bytes}, stream);
  }

  void upload(std::int64_t block) {
    void* stream = pipeline_.uploads_.get();
    // The slot's last block has been downloaded, but the block after that takes layers from it.
    if (block >= slots) gpu_.make_wait(stream, pipeline_.computed_[(block + 1) % slots]);
    for_each_transfer(CopyKind::upload, block, [&](std::size_t window, const Buffer& staged, const Box& moving) {
      copy_in_parallel(staged, time_block_.arrays[window], intersection(moving, time_block_.arrays[window].box));
      queue_copy(CopyKind::upload, buffer(pipeline_.memory_, window, block), staged, moving, stream);
    });
    gpu_.record(pipeline_.uploaded_[block % slots], stream);
  }

  void hand_on(std::size_t number, std::int64_t block) {
    const Window& window = time_block_.windows[number];
    const Buffer to = buffer(pipeline_.memory_, number, block);
    const Box shared = elements(window, to, start(block) + window.below, start(block) + window.above);
    if (shared.empty()) return;
    queue_copy(CopyKind::on_device, to, buffer(pipeline_.memory_, number, block - 1), shared, pipeline_.stream_);
  }

  void download(std::int64_t block) {
    void* stream = pipeline_.downloads_.get();
    gpu_.make_wait(stream, pipeline_.computed_[block % slots]);
    for_each_transfer(CopyKind::download, block, [&](std::size_t window, const Buffer& staged, const Box& moving) {
      queue_copy(CopyKind::download, staged, buffer(pipeline_.memory_, window, block), moving, stream);
    });
    gpu_.record(pipeline_.downloaded_[block % slots], stream);
  }

  void unpack(std::int64_t block) {
    gpu_.wait_for(pipeline_.downloaded_[block % slots]);
    for_each_transfer(CopyKind::download, block, [&](std::size_t window, const Buffer& staged, const Box& moving) {
      copy_in_parallel(time_block_.arrays[window], staged, intersection(moving, time_block_.arrays[window].box));
    });
  }

  BlockPipeline& pipeline_;
  const Gpu& gpu_;
  const Plan& plan_;
  const TimeBlock& time_block_;
  std::int64_t blocks_;
  std::vector<std::int64_t> offsets_;  // of each window's slots, in bytes
};

BlockPipeline::BlockPipeline(Device device, void* stream)
    : gpu_(Gpu::of(device)), stream_(stream), uploads_(gpu_.create_stream()), downloads_(gpu_.create_stream()) {
  for (Events* events : {&uploaded_, &computed_, &downloaded_}) {
    for (GpuHandle& event : *events) event = gpu_.create_event();
  }
}

void BlockPipeline::run(const Plan& plan, const TimeBlock& time_block, const Compute& compute) {
  if (const std::int64_t bytes = device_bytes(plan, time_block.windows, time_block.layers); bytes > bytes_) {
    bytes_ = 0;
    memory_.reset();
    staging_.reset();
    memory_ = gpu_.allocate(bytes);
    staging_ = gpu_.allocate_pinned(bytes);
    bytes_ = bytes;
  }
  try {
    Run(*this, plan, time_block).run(compute);
  } catch (...) {
    gpu_.synchronize_all();  // the next time block takes the memory
    throw;
  }
}

}  // namespace weft::detail
