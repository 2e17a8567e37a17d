// A store into a periodic ghost belongs to the cell that the ghost stands for. A dense kernel stores into the ghost
// and a copy hands the value back; any other kernel has its indices wrapped.
#include <algorithm>
#include <map>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/decomposition.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/reference/boundary_tasks.hpp"
#include "weft/plan/reference/run_time_indices.hpp"
#include "weft/plan/reference/stage_task.hpp"

namespace weft::detail {
namespace {

bool component_wraps(const FieldPlan& field, const FieldAccess& access, int axis) {
  return field.faces[access.first_component][2 * axis].wraps();
}

bool stores_into_periodic_ghosts(const Plan& plan, const KernelTask& task, const FieldAccess& access, Varies straying) {
  const FieldPlan& field = plan.fields[access.field];
  const Box& cells = access.cells;
  for (int axis = 0; access.writes() && !task.has_inferred_box && axis < field.rank(); ++axis) {
    if (!component_wraps(field, access, axis)) continue;
    if (!access.offset && (straying & with_axis(axis)) != 0) return true;
    if (has_users_list(plan, task) && !is_absolute(plan, task, access)) return true;  // its rows may lie anywhere
    if (!passes_face(cells, field.interior, 2 * axis) && !passes_face(cells, field.interior, 2 * axis + 1)) continue;
    // A box that spans more than the period means the ghosts themselves. So does one in the ghosts alone, but for a
    // temporary, whose ghosts are not its own.
    const bool names_owners = field.copied_around[axis] || intersection(cells, field.interior).extent(axis) > 0;
    const bool is_one_turn = task.function.body().index_list || cells.extent(axis) <= field.interior.extent(axis);
    if (!access.offset || !is_zero(*access.offset) || (names_owners && is_one_turn)) return true;
  }
  return false;
}

/// Whether every ghost that the reverse exchange copies then holds its owner's value.
bool can_copy_back(const FieldPlan& field, const KernelTask& task, const FieldAccess& store) {
  const Body& body = task.function.body();
  if (!task.dense || !store.offset || store.end_component != store.first_component + 1 || body.ordered_axes != 0 ||
      std::ranges::any_of(body.stores, &Store::atomic_add) ||
      !field.interior.contains(along_field(task.box, field.field))) {
    return false;
  }
  for (int axis = 0; axis < field.rank(); ++axis) {
    if (std::abs((*store.offset)[axis]) > field.interior.extent(axis)) return false;
  }
  const auto meets = [&](const FieldAccess& other) {
    return other.field == store.field && other.shares_component(store);
  };
  const auto is_elsewhere = [&](const FieldAccess& other) { return meets(other) && other.offset != store.offset; };
  const auto is_read = [&](const FieldAccess& other) { return meets(other) && !other.writes(); };
  return std::ranges::none_of(task.accesses, is_elsewhere) &&
         (store.mode == Mode::must_write || std::ranges::any_of(task.accesses, is_read));
}

/// A wrapped index may lie with any process, so among several the owners' values are moved to the ghosts and back.
bool can_be_ring(const Plan& plan, const KernelTask& task, int field) {
  const auto is_anywhere = [&](const FieldAccess& access) {
    return access.field == field && is_absolute(plan, task, access);
  };
  return plan.grid.sharing() != nullptr && plan.grid.sharing()->decomposition.processes() > 1 &&
         task.function.body().ordered_axes == 0 && std::ranges::none_of(task.accesses, is_anywhere);
}

void wrap_accesses(const Plan& plan, const FieldAccess& store, KernelTask& task) {
  const FieldPlan& field = plan.fields[store.field];
  const auto wrap = [&](const Expr& expr) {
    const ExprNode& node = expr.node();
    if (node.op != Op::load || node.as<LoadOf>().field != field.field) return expr;
    std::vector<Expr> subscripts = node.operands;
    for (int axis = 0; axis < field.rank(); ++axis) {
      Expr& index = subscripts[axis];
      if (!node.as<LoadOf>().absolute) index = binary(Op::add, coord_of(kernel_axis(field.field, axis)), index);
      if (component_wraps(field, store, axis))
        index = wrapped(cast_to(i64, index), field.interior.lower[axis], field.interior.upper[axis]);
    }
    return make_expr(Op::load, std::move(subscripts), LoadOf{field.field, true});
  };
  CreateKernelConfig config = task.function.config();
  if (!config.index_field) config.iteration_slice.resize(task.box.rank());
  // Indices from data cannot be proved apart, and were not before they wrapped either.
  config.assume_independent =
      config.assume_independent || std::ranges::any_of(task.function.body().stores, &Store::atomic_add);
  task.function = KernelFunction(rewrite_assignments(task.function.assignments(), wrap), std::move(config));
}

/// One copy for each face and each box of ghosts, axis by axis, so that corners take several hops.
void append_reverse_exchanges(const Plan& plan, const KernelTask& task, std::vector<FieldAccess> stores, Block& block) {
  for (int axis = 0; axis < limits::axes; ++axis) {
    std::map<std::tuple<int, int, Index, Index>, std::vector<int>> components;
    std::vector<FieldAccess> moved_in;
    for (FieldAccess& store : stores) {
      const FieldPlan& field = plan.fields[store.field];
      if (axis >= field.rank() || !component_wraps(field, store, axis)) continue;
      const std::int64_t lower = field.interior.lower[axis];
      const std::int64_t upper = field.interior.upper[axis];
      for (const int side : {0, 1}) {
        if (!passes_face(store.cells, field.interior, 2 * axis + side)) continue;
        const Box ghosts =
            intersection(store.cells, side == 0 ? with_range(store.cells, axis, store.cells.lower[axis], lower)
                                                : with_range(store.cells, axis, upper, store.cells.upper[axis]));
        components[{store.field, side, ghosts.lower, ghosts.upper}].push_back(store.first_component);
        const Box owners = moved(ghosts, on_axis(field.rank(), axis, side == 0 ? upper - lower : lower - upper));
        store.cells = intersection(store.cells, with_range(store.cells, axis, lower, upper));
        if (store.cells.extent(axis) + owners.extent(axis) == upper - lower) {
          store.cells = hull(store.cells, owners);
        } else {
          moved_in.emplace_back(store).cells = owners;
        }
      }
    }
    stores.insert(stores.end(), moved_in.begin(), moved_in.end());
    for (const auto& [key, numbers] : components) {
      const auto& [field, side, lower, upper] = key;
      block.push_back(
          {reverse_exchange_task(plan, field, 2 * axis + side, {lower, upper}, numbers, task.function.config())});
    }
  }
}

}  // namespace

void append_with_periodic_stores(const Plan& plan, KernelTask task, Block& block) {
  confine_offsets(plan, task);
  std::map<int, Varies> straying = straying_axes(plan, task);
  std::vector<FieldAccess> stores;
  std::ranges::copy_if(task.accesses, std::back_inserter(stores), [&](const FieldAccess& access) {
    return stores_into_periodic_ghosts(plan, task, access, straying[access.field]);
  });
  std::set<int> wrapped_fields;
  const KernelTask original = task;
  for (const FieldAccess& store : stores) {
    if (!can_copy_back(plan.fields[store.field], original, store) && wrapped_fields.insert(store.field).second) {
      can_be_ring(plan, original, store.field) ? task.rings.push_back(store.field) : wrap_accesses(plan, store, task);
    }
  }
  if (!wrapped_fields.empty()) find_accesses(plan, task);
  std::erase_if(stores, [&](const FieldAccess& store) { return wrapped_fields.contains(store.field); });
  block.push_back({std::move(task)});
  append_reverse_exchanges(plan, original, std::move(stores), block);
}

}  // namespace weft::detail
