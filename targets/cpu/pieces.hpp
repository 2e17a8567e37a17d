// How the CPU shares a reduction into a field among threads.
#pragma once

#include <vector>

#include "weft/ir/core/box.hpp"
#include "weft/targets/cpu/schedule.hpp"

namespace weft::detail {

/// Cuts the reduced axes into pieces, and the others into groups of elements. A tile is one piece of one group.
///
/// The pieces decide the bits of a float product, so they follow the box and its order in memory alone: neither the
/// threads nor the formulas, which a plan may change.
class Pieces {
 public:
  /// `plain` is how the cells would run if the results were symbols.
  Pieces(const Body& pass, const Box& cells, const CpuSchedule& plain, const Index& block);

  /// Whether the cells of an element are long rows, which are best reduced in registers, one element at a time.
  [[nodiscard]] bool by_element() const { return by_element_; }

  [[nodiscard]] std::int64_t groups() const { return groups_; }
  [[nodiscard]] std::int64_t pieces() const { return pieces_; }
  [[nodiscard]] Box tile(std::int64_t group, std::int64_t piece) const;

  /// For the partial results of a group: a stride for each axis that is not reduced, then that of the pieces.
  [[nodiscard]] Index partial_strides() const;

 private:
  struct Cut {
    int axis = 0;
    bool reduced = false;
    std::int64_t step = 1;
    std::int64_t count = 1;
    std::int64_t parts = 1;
  };

  [[nodiscard]] std::int64_t first_run(bool reduced) const;
  void cut_pieces(std::int64_t wanted);
  void cut_groups(std::int64_t elements, const Index& block);

  Box cells_;
  std::vector<Cut> cuts_;  ///< the fastest in memory first
  bool by_element_ = false;
  std::int64_t groups_ = 1;
  std::int64_t pieces_ = 1;
};

}  // namespace weft::detail
