#pragma once

#include <optional>
#include <vector>

#include "weft/ir/access/boxes.hpp"

namespace weft::detail {

/// A region: any set of cells, as boxes that do not overlap. None of them is empty.
class BoxSet {
 public:
  BoxSet() = default;
  BoxSet(const Box& box) { join(box); }

  [[nodiscard]] auto begin() const { return boxes_.begin(); }
  [[nodiscard]] auto end() const { return boxes_.end(); }
  [[nodiscard]] std::size_t size() const { return boxes_.size(); }
  [[nodiscard]] bool empty() const { return boxes_.empty(); }
  [[nodiscard]] bool contains(const Box& box) const;

  /// The smallest box around it, unless it is empty.
  [[nodiscard]] std::optional<Box> bounds() const;

  /// Returns the cells that were not in it yet.
  BoxSet add(const Box& box);

  /// Cuts across the slowest axes first, so that rows stay whole.
  void remove(const Box& hole);

  friend BoxSet intersection(const BoxSet& a, const BoxSet& b);

  /// Whether they have the same boxes, which one set of cells need not have.
  friend bool operator==(const BoxSet&, const BoxSet&) = default;

 private:
  void join(Box box);

  std::vector<Box> boxes_;
};

BoxSet without(BoxSet cells, const Box& hole);

/// The cells of `period` that these stand for, if it repeats along the axis.
BoxSet wrapped_into(const BoxSet& cells, const Box& period, int axis);

}  // namespace weft::detail
