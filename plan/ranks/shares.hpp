// Who holds which cells of a field, and who computes which cells of a kernel.
//
// A process's share is a box of the one index space. It holds the elements of a split field that lie in its share,
// ghosts included, and runs the cells of a kernel that lie in it. Along any other axis it holds, or runs, them all.
#pragma once

#include <functional>
#include <vector>

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/decomposition.hpp"
#include "weft/plan/plan.hpp"

namespace weft::detail {

class Shares {
 public:
  Shares(const Plan& plan, const Decomposition& decomposition) : plan_(plan), decomposition_(decomposition) {}

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] int processes() const { return decomposition_.processes(); }
  [[nodiscard]] const Decomposition& decomposition() const { return decomposition_; }

  /// The axes along which processes hold different cells of the field, or run different cells of the kernel.
  [[nodiscard]] Varies split_axes(int field) const;
  [[nodiscard]] Varies split_axes(const KernelTask& task) const;

  /// Those of a field's cells that the process holds.
  [[nodiscard]] Box held(int process, int field, Box cells) const;

  /// The interior of its array.
  [[nodiscard]] Box part(int process, int field) const;

  /// Those of a kernel's cells that lie in its share along `axes`.
  [[nodiscard]] Box clipped(int process, Varies axes, Box cells) const;

  /// The task as the process runs it, with the accesses of those cells.
  [[nodiscard]] KernelTask task_of(int process, const KernelTask& task) const;

  /// Visits the pieces of a field's cells with their owners. Of several owners it takes the one in line with `near`.
  void for_each_owner(int field, const Box& cells, int near, const std::function<void(int, const Box&)>& visit) const;

  /// The processes whose slabs differ from those of this one along `axes` at most, in rising order.
  [[nodiscard]] std::vector<int> in_line_with(int process, Varies axes) const;

 private:
  const Plan& plan_;
  const Decomposition& decomposition_;
};

/// How the values that the kernel adds into a field join those of other cells, if it adds any.
std::optional<Combine> joining_of(const KernelTask& task, const Field& field);

}  // namespace weft::detail
