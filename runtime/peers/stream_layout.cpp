#include "weft/runtime/peers/stream_layout.hpp"

#include <algorithm>
#include <numeric>

namespace weft::detail {

Box with_components(Box cells, const Index& components) {
  for (const std::int64_t extent : components) {
    cells.lower.push_back(0);
    cells.upper.push_back(extent);
  }
  return cells;
}

StreamLayout::StreamLayout(DType dtype, int rank, int component_axes, StreamOrder order)
    : dtype_(dtype), rank_(rank), fastest_first_(rank + component_axes) {
  std::iota(fastest_first_.begin(), fastest_first_.end(), 0);
  if (order == StreamOrder::fortran) return;
  const auto components = fastest_first_.begin() + rank_;
  std::reverse(order == StreamOrder::c ? fastest_first_.begin() : components, fastest_first_.end());
  if (order == StreamOrder::interleaved) std::ranges::rotate(fastest_first_, components);
}

View StreamLayout::packed(void* memory, const Box& elements, Device device) const {
  const Index zeros = Index::filled(elements.rank(), 0);
  Buffer buffer{memory, dtype_, elements, zeros, zeros};
  std::int64_t stride = 1;
  for (const int dimension : fastest_first_) {
    buffer.strides[dimension] = stride;
    stride *= elements.extent(dimension);
  }
  return {buffer, rank_, device};
}

void StreamLayout::for_each_block(const Box& elements, const std::function<void(const Box&)>& visit) const {
  if (!elements.empty()) cut(elements, elements.rank() - 1, visit);
}

void StreamLayout::for_each_block_with_scratch(const Box& elements, const BlockVisitor& visit) const {
  std::vector<char> scratch;
  for_each_block(elements, [&](const Box& block) {
    scratch.resize(bytes(block));
    visit(block, scratch);
  });
}

void StreamLayout::cut(const Box& elements, int level, const std::function<void(const Box&)>& visit) const {
  constexpr std::size_t block_bytes = std::size_t{8} << 20;
  if (bytes(elements) <= block_bytes) {
    visit(elements);
    return;
  }
  const int dimension = fastest_first_[level];
  const std::int64_t layers = std::max<std::int64_t>(block_bytes / (bytes(elements) / elements.extent(dimension)), 1);
  for (Box slab = elements; slab.lower[dimension] < elements.upper[dimension]; slab.lower[dimension] += layers) {
    slab.upper[dimension] = std::min(slab.lower[dimension] + layers, elements.upper[dimension]);
    cut(slab, level - 1, visit);
  }
}

}  // namespace weft::detail
