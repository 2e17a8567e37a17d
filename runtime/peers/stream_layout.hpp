// Elements one after another, as in a file or a message.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "weft/runtime/view.hpp"

namespace weft::detail {

enum class StreamOrder : std::uint8_t {
  c,            ///< the last dimension is the fastest
  fortran,      ///< the first is
  planar,       ///< axis 0 is the fastest. The components are the slowest, and among themselves in C order.
  interleaved,  ///< the components are the fastest, in C order, and then comes axis 0
};

/// Takes or fills the next bytes of a stream, which are the elements of `block`.
using BlockVisitor = std::function<void(const Box& block, std::span<char> bytes)>;

/// The cells with all components, as dimensions after the axes.
Box with_components(Box cells, const Index& components);

class StreamLayout {
 public:
  StreamLayout(DType dtype, int rank, int component_axes, StreamOrder order);

  [[nodiscard]] std::size_t bytes(const Box& elements) const { return elements.cells() * size_of(dtype_); }

  /// Memory that holds those elements in this order.
  [[nodiscard]] View packed(void* memory, const Box& elements, Device device = {}) const;

  /// Visits the blocks of a few megabytes that make up the stream, in order.
  void for_each_block(const Box& elements, const std::function<void(const Box&)>& visit) const;
  void for_each_block_with_scratch(const Box& elements, const BlockVisitor& visit) const;

 private:
  void cut(const Box& elements, int level, const std::function<void(const Box&)>& visit) const;

  DType dtype_;
  int rank_;
  std::vector<int> fastest_first_;
};

}  // namespace weft::detail
