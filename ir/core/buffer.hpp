#pragma once

#include <cstdint>

#include "weft/ir/core/box.hpp"
#include "weft/ir/core/dtype.hpp"

namespace weft {

/// A plain description of memory that somebody else owns. Its dimensions are the axes, then the component axes.
struct Buffer {
  void* data = nullptr;  ///< the element at `box.lower`
  DType dtype = f64;
  Box box{};        ///< every dimension, ghosts included; components count from 0
  Index strides{};  ///< every dimension, in elements
  Index ghost{};    ///< every dimension; 0 for components
  bool read_only = false;

  [[nodiscard]] int dimensions() const { return box.rank(); }

  /// `box` without the ghosts.
  [[nodiscard]] Box interior() const;

  /// The address of an element. It may lie outside the buffer, and is then only good for arithmetic.
  [[nodiscard]] void* address(const Index& element) const;
};

}  // namespace weft
