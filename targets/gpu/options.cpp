#include <algorithm>
#include <bit>

#include "weft/ir/core/message.hpp"
#include "weft/targets/gpu/schedule.hpp"

namespace weft::detail {
namespace {

void check_gpu_range(std::string_view option, std::int64_t value, std::int64_t highest) {
  if (value >= 1 && value <= highest) return;
  fail("the GPU option ", quote(option), " must be from 1 to ", highest, ", but is ", value);
}

void check_block_option(const Index& block, int thread_axes) {
  if (block.size() > 3) fail("the GPU option 'block' takes up to 3 numbers, but is ", block);
  for (int i = 0; i < block.size(); ++i) {
    check_gpu_range("block", block[i], i == 2 ? 64 : 1024);
    if (i < thread_axes || block[i] == 1) continue;
    fail("the GPU option 'block' is ", block, ", but the kernel runs only ", thread_axes, " of its axes in parallel");
  }
  if (block.product() > 1024) fail("the GPU option 'block' allows 1024 threads in all, but is ", block);
}

void check_tile_option(const Body& body, const GpuTraits& traits, const Index& tile) {
  if (tile.size() > body.rank) {
    fail("the GPU option 'cells_per_thread' is ", tile, ", but the kernel loops over ", body.rank, " axes");
  }
  for (int axis = 0; axis < tile.size(); ++axis) {
    check_gpu_range("cells_per_thread", tile[axis], 16);
    if (tile[axis] == 1 || (traits.unrollable & with_axis(axis)) != 0) continue;
    fail("the GPU option 'cells_per_thread' must be 1 on axis ", axis, ", because the kernel's slice depends on a ",
         "coordinate or its order keeps those cells apart");
  }
  if (tile.product() > 64) fail("the GPU option 'cells_per_thread' allows 64 cells in all, but is ", tile);
}

}  // namespace

void check_gpu_options(const Body& body, const GpuTraits& traits, const GpuOptimConfig& options) {
  check_block_option(options.block, body.rank - std::popcount(body.ordered_axes));
  check_tile_option(body, traits, options.cells_per_thread);
  check_gpu_range("min_blocks", options.min_blocks.value_or(1), 32);
  check_gpu_range("march", options.march.value_or(1), 4096);
  if (options.march > 1 && (body.rank < 2 || body.ordered_axes != 0 || body.has_dependent_range())) {
    fail("the GPU option 'march' needs a kernel with at least two axes, none of them ordered, and a slice that ",
         "depends on no coordinate");
  }
  const int bytes = options.access_bytes.value_or(1);
  if (bytes < 1 || bytes > gpu_widest_access || !std::has_single_bit(static_cast<unsigned>(bytes))) {
    fail("the GPU option 'access_bytes' must be 1, 2, 4, 8 or 16, but is ", bytes);
  }
}

}  // namespace weft::detail
