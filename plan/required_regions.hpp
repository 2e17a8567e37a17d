// Bounds inference: which cells a kernel must compute so that later ones find what they read. It walks kernels from
// the last to the first, and sizes temporaries, the deep halos of periodic axes and the redundant halos of ranks.
//
//   v() = t(-1) + t(1) on [0:8]      requires t in [-1:9]
//   t() = u(2)                       must run on [-1:9], and requires u in [1:11] in place of t
#pragma once

#include <functional>
#include <map>

#include "weft/plan/plan.hpp"

namespace weft::detail {

class RequiredRegions {
 public:
  /// The part of a field's elements that is worth following.
  using Filter = std::function<BoxSet(int field, const Box& elements)>;

  RequiredRegions(const Plan& plan, Filter filter) : regions_(plan.fields.size()), filter_(std::move(filter)) {}

  /// Returns whether any of the elements were not required yet.
  bool require(const FieldAccess& access, const Box& elements);
  bool require(const RequiredRegions& other);

  /// Those of `cells` that store a required element, or the box around them if there are any.
  [[nodiscard]] std::optional<Box> cells_to_run(const KernelTask& task, const Box& cells) const;
  [[nodiscard]] BoxSet cells_to_run(const FieldAccess& store, const Box& cells) const;

  /// Steps from after a kernel that runs on these boxes to before it.
  void step_back(const KernelTask& task, std::span<const Box> boxes);
  void step_back(const RotateTask& task) { rotate_entries_back(task, regions_); }

  /// The first half of that: what the kernel is sure to store is no longer required.
  void satisfy(const KernelTask& task, const Box& box);

  void for_each(const std::function<void(const Patch&)>& visit) const;

 private:
  std::vector<std::map<int, BoxSet>> regions_;  // by field and component
  Filter filter_;
};

}  // namespace weft::detail
