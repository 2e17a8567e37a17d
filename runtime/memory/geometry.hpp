#pragma once

#include "weft/ir/core/buffer.hpp"

namespace weft::detail {

/// The questions that Array, View and Guard all answer. `Self::layout()` describes the elements, and `Self::rank()`
/// says how many of its dimensions are axes.
template <class Self>
class Geometry {
 public:
  [[nodiscard]] DType dtype() const { return described().dtype; }

  /// The interior's extent on each axis.
  [[nodiscard]] Index shape() const { return axes(described().interior().shape()); }

  [[nodiscard]] Index components() const {
    Index result;
    for (int dimension = axis_count(); dimension < described().dimensions(); ++dimension) {
      result.push_back(described().box.extent(dimension));
    }
    return result;
  }

  [[nodiscard]] Index ghost() const { return axes(described().ghost); }

  /// The coordinates of the interior's first cell.
  [[nodiscard]] Index origin() const { return axes(described().interior().lower); }

  /// Every cell, ghosts included.
  [[nodiscard]] Box box() const { return {axes(described().box.lower), axes(described().box.upper)}; }

  [[nodiscard]] bool read_only() const { return described().read_only; }

 private:
  [[nodiscard]] const Buffer& described() const { return static_cast<const Self&>(*this).layout(); }
  [[nodiscard]] int axis_count() const { return static_cast<const Self&>(*this).rank(); }

  [[nodiscard]] Index axes(const Index& dimensions) const {
    Index result;
    for (int axis = 0; axis < axis_count(); ++axis) result.push_back(dimensions[axis]);
    return result;
  }
};

}  // namespace weft::detail
