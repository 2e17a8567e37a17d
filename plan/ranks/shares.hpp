// Who holds which elements of a field.
//
// Each axis of the grid is cut into slabs, and a process's position names one slab of each. A field's `cuts` carry the
// slabs over to its own elements, ghosts included. Along an axis without cuts, each process holds them all.
#pragma once

#include <vector>

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/decomposition.hpp"
#include "weft/plan/plan.hpp"

namespace weft::detail {

/// In a position: all the slabs of that axis together.
inline constexpr std::int64_t all_slabs = -1;

/// Every `stride`-th slab of an axis, from the first to the last.
struct Slabs {
  int first = 0;
  int last = 0;
  int stride = 1;
};

inline int processes_of(const Grid& grid) {
  return grid.sharing() != nullptr ? grid.sharing()->decomposition.processes() : 1;
}

class Shares {
 public:
  explicit Shares(const Plan& plan) : Shares(plan, plan.grid.sharing()->decomposition) {}
  Shares(const Plan& plan, const Decomposition& decomposition) : plan_(plan), decomposition_(decomposition) {}

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const Decomposition& decomposition() const { return decomposition_; }
  [[nodiscard]] int own() const { return plan_.grid.sharing()->process; }
  [[nodiscard]] Index position(int process) const { return decomposition_.position(process); }

  /// The axes of the grid along which processes hold different elements of the field.
  [[nodiscard]] Varies split_axes(int field) const;

  /// Narrows one dimension of the elements to a slab's share. If they miss it, they shrink to its nearer end.
  void clip(int axis, const Cuts& cuts, std::int64_t slab, int dimension, Box& elements) const;

  /// The slabs that hold some of that dimension of the elements.
  [[nodiscard]] Slabs slabs_of(int axis, const Cuts& cuts, int dimension, const Box& elements) const;

  /// Those of a field's elements that the process holds.
  [[nodiscard]] Box held(const Index& position, int field, Box elements) const;
  [[nodiscard]] Box held(int process, int field, const Box& elements) const;

  /// The interior of its array.
  [[nodiscard]] Box part(int process, int field) const { return held(process, field, plan_.fields[field].interior); }

  /// The processes that hold some of the elements. Of several with the same ones, it takes that in line with `near`.
  [[nodiscard]] std::vector<int> holders(int field, const Box& elements, int near) const;

  /// Boxes around the elements that the process holds, and around those that lie whole periods away.
  [[nodiscard]] std::vector<Box> held_with_images(int process, int field) const;

  /// The process's own slab on each axis, and the processes in a choice of slabs, in rising order.
  [[nodiscard]] std::vector<Slabs> slabs_of(int process) const;
  [[nodiscard]] std::vector<int> processes_in(const std::vector<Slabs>& slabs) const;

  /// The processes whose slabs differ from those of this one along `axes` at most, in rising order.
  [[nodiscard]] std::vector<int> in_line_with(int process, Varies axes) const;

 private:
  const Plan& plan_;
  const Decomposition& decomposition_;
};

}  // namespace weft::detail
