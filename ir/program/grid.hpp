#pragma once

#include <memory>

#include "weft/ir/core/box.hpp"

namespace weft {
namespace detail {
struct Sharing;
}

/// The interior that fields have unless they have their own shape.
class Grid {
 public:
  /// No axes: for Programs whose fields all have their own shapes.
  Grid() = default;
  explicit Grid(const Index& shape);

  /// For `mpi::distribute`.
  Grid(const Index& shape, detail::Sharing sharing);

  [[nodiscard]] int rank() const { return whole_.rank(); }
  [[nodiscard]] Index shape() const { return whole_.shape(); }
  [[nodiscard]] const Box& whole() const { return whole_; }

  /// The cells that this process computes.
  [[nodiscard]] const Box& part() const { return part_; }

  /// Null unless the grid is shared.
  [[nodiscard]] const detail::Sharing* sharing() const { return sharing_.get(); }

 private:
  Box whole_;
  Box part_;
  std::shared_ptr<const detail::Sharing> sharing_;
};

}  // namespace weft
