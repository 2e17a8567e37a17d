#pragma once

#include <memory>

#include "weft/ir/core/box.hpp"

namespace weft {
namespace detail {
class Peers;
}

/// The interior that fields have unless they have their own shape.
class Grid {
 public:
  /// No axes: for Programs whose fields all have their own shapes.
  Grid() = default;
  explicit Grid(const Index& shape);

  /// One process's part of a grid that it shares with its peers.
  Grid(const Index& shape, const Box& part, std::shared_ptr<detail::Peers> peers);

  [[nodiscard]] int rank() const { return whole_.rank(); }
  [[nodiscard]] Index shape() const { return whole_.shape(); }
  [[nodiscard]] const Box& whole() const { return whole_; }

  /// The cells that this process computes.
  [[nodiscard]] const Box& part() const { return part_; }
  [[nodiscard]] bool is_split(int axis) const { return axis < rank() && part_.extent(axis) != whole_.extent(axis); }

  /// Null unless the grid is shared.
  [[nodiscard]] const std::shared_ptr<detail::Peers>& peers() const { return peers_; }

 private:
  Box whole_;
  Box part_;
  std::shared_ptr<detail::Peers> peers_;
};

}  // namespace weft
