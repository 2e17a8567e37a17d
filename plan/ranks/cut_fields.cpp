#include "weft/plan/ranks/cut_fields.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/call/overlap.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/field_tags.hpp"
#include "weft/plan/optimize/passes.hpp"
#include "weft/plan/ranks/bounded_accesses.hpp"
#include "weft/plan/reference/declare_field.hpp"

namespace weft::detail {
namespace {

int first_new_field(const PlanRequest& request) {
  return request.outer != nullptr ? static_cast<int>(request.outer->fields.size()) : 0;
}

/// The cuts that keep the elements of `access` with those of `known`, whose field has `cuts`.
std::optional<Cuts> cuts_beside(const Cuts& cuts, const AxisAccess& known, const AxisAccess& access, bool may_shift) {
  if (known.axis != access.axis || known.scale <= 0 || access.scale <= 0) return std::nullopt;
  // Element e of the one lies at (up * e + shift) / down in the other.
  const std::int64_t up = known.scale * access.divisor;
  const std::int64_t down = access.scale * known.divisor;
  const std::int64_t least = access.scale * known.lowest - known.scale * access.highest;
  const std::int64_t most = access.scale * known.highest - known.scale * access.lowest;
  std::int64_t shift = std::clamp<std::int64_t>(0, least, std::max(least, most));
  if (std::abs(shift) <= stencil_layers * std::max(up, down)) shift = 0;
  const WideInt offset = WideInt{cuts.scale} * shift + WideInt{cuts.offset} * down;
  const std::int64_t common = std::gcd(cuts.scale * up, cuts.divisor * down);
  const Cuts result{cuts.scale * up / common, 0, cuts.divisor * down / common};
  constexpr std::int64_t largest_ratio = std::int64_t{1} << 32;
  if ((shift != 0 && !may_shift) || std::max(offset, -offset) > limits::coordinate ||
      std::max(result.scale, result.divisor) > largest_ratio)
    return std::nullopt;
  return Cuts{result.scale, quotient_down(static_cast<std::int64_t>(offset), common), result.divisor};
}

/// Works on the first field of each alias set.
class FieldCutting {
 public:
  FieldCutting(Plan& plan, const PlanRequest& request)
      : plan_(plan), first_(first_new_field(request)), uses_(plan.fields.size()) {
    for_each_task<KernelTask>(plan.reference, [&](const KernelTask& task) { note(task); });
    for (const GivenArray& array : request.arrays)
      uses_[plan.fields[plan.number_of(array.field)].alias_set].is_bound_to_split |= array.part.has_value();
    for (const FieldPlan& field : std::views::drop(plan.fields, first_)) {
      if (holds_recurring_value(field.field)) continue;
      const bool is_like_grid = lies_on_grid(field.field, plan.grid) || has_tag(field.field, cut_like_the_grid);
      uses_[field.alias_set].is_bound_to_split |= field.holds_frames || is_like_grid;
      if (is_like_grid && field.alias_set >= first_) cut_like_grid(field.alias_set);
    }
  }

  void run() {
    while (follow_kernels(false) || follow_kernels(true) || start_anew()) {
    }
    for_each_task<KernelTask>(plan_.step, [&](const KernelTask& task) { cut_recurring_values(task); });
    // A whole array has passed its cuts on as if it were split, so binding one moves no other field.
    for (int number = first_; number < std::ssize(plan_.fields); ++number) {
      FieldPlan& field = plan_.fields[number];
      field.cuts = plan_.fields[field.alias_set].cuts;
      if (field.given && !uses_[field.alias_set].is_bound_to_split) field.cuts = {};
    }
  }

 private:
  struct Uses {
    bool by_offset = false;
    bool absolute = false;
    bool as_table = false;  ///< one cell may use elements far apart
    bool as_log = false;    ///< receivers store into it, so users look for all of it on each rank
    bool is_bound_to_split = false;
  };

  void note(KernelTask task) {
    if (task.box.empty()) return;
    task.accesses = bounded_accesses(plan_, task);
    const auto has_cells = [&](const FieldAccess& access) { return !plan_.fields[access.field].is_list(); };
    for (const FieldAccess& access : kernels_.emplace_back(joined_accesses(task, has_cells))) {
      Uses& uses = uses_[plan_.fields[access.field].alias_set];
      (is_absolute(plan_, task, access) ? uses.absolute : uses.by_offset) = true;
      uses.as_log = uses.as_log || (task.role == Role::receivers && access.writes());
      uses.as_table = uses.as_table || std::ranges::any_of(access.map, [](const AxisAccess& along) {
                        return along.scale == 0 && along.highest > along.lowest;
                      });
    }
  }

  /// Tables and profiles that are used by `at` are small, and stay whole.
  [[nodiscard]] bool may_cut(int number) const {
    const FieldPlan& field = plan_.fields[number];
    const Uses& uses = uses_[number];
    if (number < first_ || field.alias_set != number || field.is_list() || has_tag(field.field, held_whole))
      return false;
    return uses.is_bound_to_split || !uses.absolute ||
           (!uses.as_log && field.rank() >= plan_.grid.rank() && (field.written || !uses.as_table));
  }

  /// Along the axes that have no cuts yet. Returns whether there were any.
  bool cut_like_grid(int number) {
    FieldPlan& field = plan_.fields[number];
    bool changed = false;
    for (int axis = 0; axis < plan_.grid.rank(); ++axis) {
      if (field.cuts[axis] || !dimension_along(field.field, axis)) continue;
      field.cuts[axis].emplace();
      changed = true;
    }
    return changed;
  }

  bool follow(const FieldAccess& known, const FieldAccess& access, bool may_shift) {
    const FieldPlan& other = plan_.fields[plan_.fields[known.field].alias_set];
    FieldPlan& field = plan_.fields[plan_.fields[access.field].alias_set];
    bool changed = false;
    for (int axis = 0; axis < plan_.grid.rank(); ++axis) {
      if (field.cuts[axis] || !other.cuts[axis] || !dimension_along(field.field, axis)) continue;
      field.cuts[axis] = cuts_beside(*other.cuts[axis], known.map[*dimension_along(other.field, axis)],
                                     access.map[*dimension_along(field.field, axis)], may_shift);
      changed = changed || field.cuts[axis];
    }
    return changed;
  }

  bool follow_kernels(bool may_shift) {
    bool changed = false;
    for (const std::vector<FieldAccess>& accesses : kernels_) {
      for (const FieldAccess& access : accesses) {
        if (!may_cut(plan_.fields[access.field].alias_set)) continue;
        for (const FieldAccess& known : accesses) changed = follow(known, access, may_shift) || changed;
      }
    }
    return changed;
  }

  /// They are in no statement, and lie with what they are computed from.
  void cut_recurring_values(const KernelTask& task) {
    for (const FieldAccess& store : task.accesses) {
      if (!store.writes() || !holds_recurring_value(plan_.fields[store.field].field)) continue;
      for (const FieldAccess& read : task.accesses) {
        if (read.offset) follow(read, store, true);
      }
      cut_like_grid(store.field);
    }
  }

  /// Cuts the largest field that has nothing to follow like the grid.
  bool start_anew() {
    std::vector<int> numbers;
    for (int number = first_; number < std::ssize(plan_.fields); ++number) {
      const FieldPlan& field = plan_.fields[number];
      const Uses& uses = uses_[number];
      const bool is_like_grid = !uses.absolute || field.is_split() || field.interior.shape() == plan_.grid.shape();
      if (may_cut(number) && (uses.is_bound_to_split || (uses.by_offset && is_like_grid))) numbers.push_back(number);
    }
    std::ranges::stable_sort(numbers, std::greater(), [&](int number) { return plan_.fields[number].bytes(); });
    return std::ranges::any_of(numbers, [&](int number) { return cut_like_grid(number); });
  }

  Plan& plan_;
  int first_;
  std::vector<Uses> uses_;
  std::vector<std::vector<FieldAccess>> kernels_;
};

}  // namespace

void cut_fields(Plan& plan, const PlanRequest& request) { FieldCutting(plan, request).run(); }

void gather_coarse_fields(Plan& plan, const PlanRequest& request) {
  constexpr std::int64_t narrowest_share = 4;
  for (FieldPlan& field : std::views::drop(plan.fields, first_new_field(request))) {
    for (int axis = 0; axis < plan.grid.rank(); ++axis) {
      if (!field.cuts[axis] || field.cuts[axis]->scale <= field.cuts[axis]->divisor) continue;
      Cuts& cuts = *field.cuts[axis];
      const int slabs = plan.grid.sharing()->decomposition.slabs(axis);
      const WideInt elements = WideInt{plan.grid.shape()[axis]} * cuts.divisor / cuts.scale;
      while (cuts.stride < slabs && elements * cuts.stride < narrowest_share * slabs) cuts.stride *= 2;
    }
  }
}

}  // namespace weft::detail
