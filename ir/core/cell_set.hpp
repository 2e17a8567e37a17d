#pragma once

#include <cstdint>
#include <vector>

#include "weft/ir/core/box.hpp"

namespace weft::detail {

/// Any of the cells of a box, at a bit each. A cell's position counts with axis 0 fastest.
class CellSet {
 public:
  explicit CellSet(const Box& all) : all_(all), chosen_(all.cells()) {}

  [[nodiscard]] std::int64_t position_of(const Index& cell) const;
  [[nodiscard]] bool has(std::int64_t position) const { return chosen_[position]; }
  void add(std::int64_t position) { chosen_[position] = true; }
  void add(const Box& cells);

  /// Boxes that do not overlap. Of a pattern that takes many more than a real wall does, they cover only a part.
  [[nodiscard]] std::vector<Box> boxes() const;

 private:
  template <class Visit>
  void for_each_position(const Box& cells, const Visit& visit) const;

  Box all_;
  std::vector<bool> chosen_;
};

/// The cell with this number, where the box's cells count from 0 with axis 0 fastest.
Index numbered_cell(const Box& box, std::int64_t number);

/// The box of one cell.
Box box_of(const Index& cell);

}  // namespace weft::detail
