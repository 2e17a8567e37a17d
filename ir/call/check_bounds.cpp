// Intervals settle most questions at once. Where they cannot, the cells that matter are visited one by one, so a call
// is never refused for an index that it does not use.
#include "weft/ir/call/check_bounds.hpp"

#include <bit>
#include <set>

#include "weft/ir/call/element_access.hpp"
#include "weft/ir/call/intervals.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/printer.hpp"

namespace weft::detail {
namespace {

/// Visits each cell and binding in which the roots may differ, with the roots evaluated.
void for_each_case(const Body& body, Evaluator& evaluator, std::span<const NodeId> roots, Varies relevant,
                   int lowest_axis, const Evaluator::Visit& visit) {
  for (const NodeId root : roots) relevant |= body.varies(root);
  const std::vector<NodeId> order = evaluation_order(body, roots);
  const bool in_loop = (relevant & with_any_bound_index) != 0;
  const auto visit_cell = [&] {
    evaluator.run(order);
    return in_loop ? evaluator.for_each_binding(roots, visit) : visit();
  };
  evaluator.for_each_cell(visit_cell, relevant, lowest_axis);
}

/// Returns whether it had to visit cells.
bool check_requirement(const Body& body, const Invocation& invocation, const Requirement& requirement) {
  const std::array roots{requirement.holds};
  if (!invocation.cells.empty() && Intervals(body, invocation, roots)[requirement.holds].lowest == 1) return false;
  const Varies axes = body.varies(requirement.holds) & with_any_axis;
  const int lowest_axis = requirement.even_if_empty ? std::min(std::countr_zero(axes), body.rank) : 0;
  Evaluator evaluator(body, invocation);
  for_each_case(body, evaluator, roots, 0, lowest_axis, [&] {
    if (evaluator.holds(requirement.holds)) return true;
    fail("expected that ", requirement.description, ", but that is not so",
         axes == 0 ? "" : " at " + describe_cell(body, evaluator.cell()), requirement.advice);
  });
  return true;
}

class BoundsCheck {
 public:
  BoundsCheck(const Body& body, const Invocation& invocation, std::span<const NodeId> roots)
      : body_(body), invocation_(invocation), intervals_(body, invocation, roots) {}

  void check(const ElementAccess& access, int dimension) {
    const Subscript& subscript = access.place->subscripts[dimension];
    const Box& box = invocation_.buffers[access.place->field].box;
    const std::int64_t lower = box.lower[dimension];
    const std::int64_t upper = box.upper[dimension];
    if ((body_.varies(subscript) & with_data) != 0) {
      if (lower >= upper) refuse(access, dimension, lower, "");
      return;
    }
    const Interval range = intervals_[subscript];
    if (range.lowest >= lower && range.highest < upper) return;
    if (body_.varies(subscript.dynamic) == 0 && access.condition == no_node && !body_.has_dependent_range()) {
      refuse(access, dimension, static_cast<std::int64_t>(range.lowest < lower ? range.lowest : range.highest),
             concat(" in the cells ", invocation_.cells));
    }
    if (!visited_.emplace(subscript, access.condition, lower, upper).second) return;
    Evaluator evaluator(body_, invocation_);
    for_each_case(body_, evaluator, std::array{subscript.dynamic, access.condition}, body_.varies(subscript), 0, [&] {
      const std::int64_t index = evaluator.index(subscript);
      if ((index >= lower && index < upper) || !evaluator.holds(access.condition)) return true;
      refuse(access, dimension, index, " in " + describe_cell(body_, evaluator.cell()));
    });
  }

  [[nodiscard]] bool visited_cells() const { return !visited_.empty(); }

 private:
  [[noreturn]] void refuse(const ElementAccess& access, int dimension, std::int64_t index,
                           const std::string& where) const {
    const Place& place = *access.place;
    const Field& field = body_.fields[place.field].field;
    const Box& box = invocation_.buffers[place.field].box;
    fail("field ", quote(field.name()), " covers ", box.lower[dimension], ':', box.upper[dimension],
         dimension < field.rank() ? concat(" on axis ", dimension) : " in its components", ", but ",
         describe(body_, place), " is ", access.store != nullptr ? "written" : "read", " at ", index, where,
         "; give the array more cells or ghost layers, or run on fewer cells");
  }

  const Body& body_;
  const Invocation& invocation_;
  Intervals intervals_;
  std::set<std::tuple<Subscript, NodeId, std::int64_t, std::int64_t>> visited_;
};

}  // namespace

void check_domain_requirements(const Body& body, const Invocation& on_host) {
  for (const Requirement& requirement : body.requirements) {
    if (requirement.even_if_empty) check_requirement(body, on_host, requirement);
  }
}

bool check_bounds(const Body& body, const Invocation& on_host) {
  const std::vector<ElementAccess> accesses = element_accesses(body);
  std::vector<NodeId> roots;
  for (const ElementAccess& access : accesses) for_each_input(*access.place, [&](NodeId id) { roots.push_back(id); });
  BoundsCheck bounds(body, on_host, roots);
  // A later check may read the index list, so loads go in the order in which they depend on each other.
  for (const bool stores : {false, true}) {
    for (const ElementAccess& access : accesses) {
      if ((access.store != nullptr) != stores) continue;
      for (int dimension = 0; dimension < std::ssize(access.place->subscripts); ++dimension)
        bounds.check(access, dimension);
    }
  }
  bool visited = bounds.visited_cells();
  for (const Requirement& requirement : body.requirements) {
    if (!requirement.even_if_empty) visited |= check_requirement(body, on_host, requirement);
  }
  return visited;
}

}  // namespace weft::detail
