#include "weft/plan/ranks/reverse_exchanges.hpp"

#include <algorithm>
#include <utility>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/passes/field_reductions.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/plan/ranks/halo_cells.hpp"
#include "weft/plan/ranks/round.hpp"

namespace weft::detail {
namespace {

/// The elements that each process may store into, once each.
HaloCells stored_cells(const Plan& plan, std::span<const KernelTask> tasks, int field) {
  HaloCells stored(plan);
  for (int process = 0; process < std::ssize(tasks); ++process) {
    for (const FieldAccess& access : tasks[process].accesses) {
      if (access.field != field || !access.writes() || access.cells.empty() || tasks[process].box.empty()) continue;
      for (int component = access.first_component; component < access.end_component; ++component) {
        stored.add(process, {field, component, access.cells});
      }
    }
  }
  return stored;
}

/// Of the processes that hold the same cells as this one along `axes`, the one with the kernel's first cells.
int collector_for(const Shares& shares, int process, Varies axes, const Box& cells) {
  Index position = shares.decomposition().position(process);
  for (int axis = 0; axis < position.size(); ++axis) {
    if ((axes & with_axis(axis)) != 0) position[axis] = shares.decomposition().slab_at(axis, cells.lower[axis]);
  }
  return shares.decomposition().process_at(position);
}

/// The axes along which the kernel reduces into the field, if all processes take part. All then store the same results.
Varies joined_axes(const Plan& plan, const KernelTask& task, std::span<const KernelTask> tasks, int field) {
  const Body& body = task.function.body();
  if (std::ranges::any_of(tasks, [](const KernelTask& own) { return own.box.empty(); })) return 0;
  Varies axes = body.ordered_axes;
  bool receives = false;
  for (const Store& store : reducing_stores(body)) {
    if (body.fields[body.places[store.place].field].field != plan.fields[field].field) continue;
    axes &= reduced_axes(body, store);
    receives = true;
  }
  return receives ? axes : 0;
}

/// Partial results can be joined only if the kernel does nothing else to the field.
void check_only_joins(const KernelTask& task, const Field& field) {
  const auto is_element = [&](const Expr& expr) {
    return expr.node().op == Op::load && expr.node().as<LoadOf>().field == field;
  };
  std::vector<Expr> others;
  for_each_assignment(task.function.assignments(), [&](const AssignmentNode& node) {
    std::visit(
        [&](const auto& action) {
          if constexpr (requires { action.value; }) others.push_back(action.value);
          if constexpr (requires { action.condition; }) others.push_back(action.condition.value_or(true));
        },
        node.action);
    if (const auto* assign = std::get_if<Assign>(&node.action)) others.push_back(assign->target);
  });
  if (std::ranges::none_of(post_order(others), is_element)) return;
  fail(task.label, " adds into ", quote(field.name()), " across ranks, so it cannot use that field in another ",
       "way too; make two stages of it");
}

}  // namespace

void for_each_image(const Plan& plan, const KernelTask& task, const Patch& patch,
                    const std::function<void(const Move&)>& visit) {
  const FieldPlan& field = plan.fields[patch.field];
  std::vector<Move> images{{patch, Index::filled(field.rank(), 0)}};
  for (int axis = 0; axis < field.rank() && std::ranges::count(task.rings, patch.field) > 0; ++axis) {
    if (!field.faces[patch.component][2 * axis].wraps()) continue;
    const std::int64_t period = field.interior.extent(axis);
    for (Move image : std::exchange(images, {})) {
      Box& cells = image.to.cells;
      for (const std::int64_t end = cells.upper[axis]; cells.lower[axis] < end; cells.lower[axis] = cells.upper[axis]) {
        image.shift[axis] = shift_into(field.interior, axis, cells.lower[axis]);
        cells.upper[axis] = std::min(end, field.interior.lower[axis] + period - image.shift[axis]);
        images.push_back(image);
      }
    }
  }
  for (const Move& image : images) visit(image);
}

std::optional<ReverseExchange> plan_reverse_exchange(const Shares& shares, const KernelTask& task,
                                                     std::span<const KernelTask> tasks, int field) {
  const Plan& plan = shares.plan();
  const int own = plan.grid.sharing()->process;
  const Varies copied = shares.split_axes(task) & ~shares.split_axes(field) & ~joined_axes(plan, task, tasks, field);
  Round collect(shares, own);
  HaloCells collected(plan);
  stored_cells(plan, tasks, field).for_each([&](int sender, const Patch& stored) {
    for_each_image(plan, task, stored, [&](const Move& image) {
      const int near = collector_for(shares, sender, copied, task.box);
      shares.for_each_owner(field, moved(image.to.cells, image.shift), near, [&](int owner, const Box& piece) {
        const Patch patch{field, stored.component, piece};
        if (owner != sender || !is_zero(image.shift)) collect.add(sender, owner, {patch, opposite(image.shift)});
        if (copied != 0) collected.add(owner, patch);
      });
    });
  });
  Round spread(shares, own);
  collected.for_each([&](int collector, const Patch& patch) {
    for (const int owner : shares.in_line_with(collector, copied)) {
      if (owner != collector) spread.add(collector, owner, {patch, Index::filled(patch.cells.rank(), 0)});
    }
  });
  if (collect.empty() && spread.empty()) return std::nullopt;

  const auto may_skip = [&](const FieldAccess& access) {
    return access.field == field && access.mode == Mode::may_write;
  };
  const auto exchange = std::make_shared<Exchange>(collect.take("the stores into"));
  exchange->combine = joining_of(task, plan.fields[field].field);
  exchange->only_changes = !exchange->combine && std::ranges::any_of(task.accesses, may_skip);
  ReverseExchange reversal{.joins = exchange->combine.has_value(), .needs_current = exchange->only_changes};
  if (reversal.joins) check_only_joins(task, plan.fields[field].field);
  if (!exchange->sends.empty() && (reversal.joins || exchange->only_changes)) {
    reversal.before.push_back({RankTask{reversal.joins ? RankTask::Kind::clear : RankTask::Kind::remember, exchange}});
  }
  append_exchange(exchange, reversal.after);
  append_exchange(std::make_shared<Exchange>(spread.take("the copies of")), reversal.after);
  return reversal;
}

}  // namespace weft::detail
