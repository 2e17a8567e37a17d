#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>

#include "weft/ir/core/buffer.hpp"
#include "weft/runtime/device.hpp"
#include "weft/runtime/memory/foreign.hpp"
#include "weft/runtime/memory/geometry.hpp"
#include "weft/runtime/per_axis.hpp"

namespace weft {

/// How unpadded memory is laid out. Components count as further axes after the last.
enum class Order : std::uint8_t {
  C,        ///< the last is fastest
  Fortran,  ///< the first is fastest
};

struct ViewOptions {
  std::optional<Order> order{};  ///< this or `strides` is needed if there is more than one dimension
  Index strides{};               ///< in elements, for each axis and then each component axis
  Index components{};
  PerAxis ghost{};
  PerAxis origin{};  ///< the coordinates of the interior's first cell
  Device device{};   ///< where the memory is
};

/// Memory that somebody else owns, described so that kernels can use it in place.
class View : public detail::Geometry<View> {
 public:
  /// `data` is the first element, ghosts included, and `shape` is the interior. Const elements are read-only.
  template <Element T>
  View(T* data, const Index& shape, const ViewOptions& options = {})
      : View(untyped(data), dtype_of<T>, shape, options) {}

  /// For an element type that is only known at run time.
  View(void* data, DType dtype, const Index& shape, const ViewOptions& options = {});
  View(const void* data, DType dtype, const Index& shape, const ViewOptions& options = {});

  /// The first `rank` dimensions of the buffer are axes, and the rest are components.
  View(const Buffer& buffer, int rank, Device device = {}) : buffer_(buffer), rank_(rank), device_(device) {}

  /// An Eigen matrix (axis 0 is the row), vector, block, map or tensor, or a contiguous range such as a std::vector.
  /// A temporary that owns its elements does not compile.
  template <detail::Viewable Foreign>
  explicit View(Foreign&& object) : View(describe(object)) {}

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] const Buffer& buffer() const { return buffer_; }

 private:
  friend class detail::Geometry<View>;
  [[nodiscard]] const Buffer& layout() const { return buffer_; }

  static void* untyped(void* data) { return data; }
  static const void* untyped(const void* data) { return data; }

  template <class Foreign>
  static View describe(Foreign& object) {
    if constexpr (detail::DenseTensor<Foreign>) {
      Index shape;
      for (int axis = 0; axis < static_cast<int>(Foreign::NumIndices); ++axis) shape.push_back(object.dimension(axis));
      const bool row_major = (static_cast<int>(Foreign::Layout) & 1) != 0;
      return View(object.data(), shape, {.order = row_major ? Order::C : Order::Fortran});
    } else if constexpr (!detail::DenseMatrix<Foreign>) {
      return View(object.data(), {object.size()});
    } else if constexpr (static_cast<bool>(Foreign::IsVectorAtCompileTime)) {
      return View(object.data(), {object.size()}, {.strides = {object.innerStride()}});
    } else {
      return View(object.data(), {object.rows(), object.cols()}, {.strides = {object.rowStride(), object.colStride()}});
    }
  }

  Buffer buffer_;
  int rank_;
  Device device_;
};

}  // namespace weft
