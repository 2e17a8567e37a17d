#include "weft/sim/executors/cpu/tile_scratch.hpp"

#include "weft/ir/access/boxes.hpp"
#include "weft/runtime/array_storage.hpp"

namespace weft::detail {

TileScratch::TileScratch(const Plan& plan, int field, const TiledTask& task)
    : field_(plan.fields[field]), tiled_(task.schedule.shape), cells_(with_range(field_.interior, 0, 0, 0)) {
  for_each_task<KernelTask>(task.body, [&](const KernelTask& kernel) {
    for (const FieldAccess& access : kernel.accesses) {
      if (access.field != field) continue;
      Box touched = access.cells;
      for (int axis = 0; axis < touched.rank(); ++axis) {
        const std::int64_t offset = (*access.offset)[axis];
        if (tiled_[axis] > 0)
          touched = with_range(touched, axis, offset, offset + std::min(tiled_[axis], task.schedule.span.extent(axis)));
      }
      cells_ = hull(cells_, touched);
    }
  });
  reserve(1);
}

void TileScratch::reserve(int threads) {
  while (std::ssize(arrays_) < threads) {
    const ArrayOptions options{
        .dtype = field_.dtype, .components = field_.field.options().components, .origin = cells_.lower};
    buffers_.push_back(storage_of(arrays_.emplace_back(cells_.shape(), options)).buffer(Device::host()));
  }
}

Buffer TileScratch::buffer(int thread, const Box& tile) const {
  Buffer buffer = buffers_[thread];
  for (int axis = 0; axis < tile.rank(); ++axis) {
    if (tiled_[axis] == 0) continue;
    buffer.box.lower[axis] += tile.lower[axis];
    buffer.box.upper[axis] += tile.lower[axis];
  }
  return buffer;
}

}  // namespace weft::detail
