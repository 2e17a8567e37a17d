#include "weft/plan/optimize/kernel_group.hpp"

#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/graph/step_graph.hpp"
#include "weft/plan/moved_components.hpp"

namespace weft::detail {
namespace {

bool is_whole_number(const Expr& expr) {
  return expr.node().op == Op::constant && is_integer(expr.node().as<Scalar>().dtype());
}

void add_accesses(const Plan& plan, const KernelTask& task, KernelGroup& group) {
  const Body& body = task.function.body();
  std::set<int> accumulated;
  for (const Store& store : body.stores) {
    if (store.atomic_add || store.combine)
      accumulated.insert(plan.number_of(body.fields[body.places[store.place].field].field));
  }
  std::set<int> loose;
  for (const FieldAccess& access : task.accesses) {
    const FieldPlan& field = plan.fields[access.field];
    const double bytes = static_cast<double>(access.cells.cells()) * size_of(field.dtype);
    // The cells along an axis that the field lacks all store into one element.
    const bool is_shared =
        access.writes() && access.offset && along_field(task.box, field.field).cells() < task.box.cells();
    const int moved_end = end_of_moved(plan, task, access);
    for (int component = access.first_component; component < access.end_component; ++component) {
      VariableUse& use = group.uses[{access.field, component}];
      (access.writes() ? use.writes : use.reads).insert(is_shared ? any_offset : offset_of(access));
      double& known = access.writes() ? use.bytes_written : use.bytes_read;
      if (known == 0 && component < moved_end) known = bytes;
    }
    if (!access.offset && loose.insert(access.field).second && has_run_time_offsets(task.function, field.field))
      group.fields_at_run_time_offsets.insert(access.field);
  }
  for (const int field : accumulated) {
    for (int component = 0; component < plan.fields[field].components(); ++component)
      group.uses[{field, component}].writes.insert(any_offset);
  }
}

void add_formulas(const Plan& plan, const KernelFunction& function, KernelGroup& group) {
  const Body& body = function.body();
  const auto add_name = [&](const auto& handle, NameUse::Kind kind) {
    group.names[handle.name()] = {handle.identity(), kind};
  };
  for (const FieldUse& use : body.fields) add_name(use.field, NameUse::Kind::parameter);
  for (const Input& input : body.inputs) {
    if (input.symbol) add_name(*input.symbol, NameUse::Kind::parameter);
  }
  group.has_order = has_in_order_group(function);
  std::vector<Expr> subscripts_of_targets;
  int depth = 0;
  for_each_assignment(function.assignments(), [&](const AssignmentNode& node) {
    depth = std::max(depth, node.depth);
    std::visit(
        [&]<class Action>(const Action& action) {
          if constexpr (requires { action.symbol; }) {
            add_name(action.symbol, std::is_same_v<Action, Let> ? NameUse::Kind::value : NameUse::Kind::result);
          } else if constexpr (requires { action.target; }) {
            std::ranges::copy(action.target.node().operands, std::back_inserter(subscripts_of_targets));
          }
        },
        node.action);
  });
  const auto rule_out = [&](const Field& field) { group.fields_not_plainly_read.insert(plan.number_of(field)); };
  for (const Expr& expr : post_order(formulas_of(function.assignments()))) {
    const ExprNode& node = expr.node();
    if (node.op == Op::reduce) add_name(node.as<ReduceOver>().index, NameUse::Kind::bound_index);
    if (node.op != Op::load) continue;
    const auto& [field, absolute] = node.as<LoadOf>();
    if (absolute) group.fields_read_at.insert(plan.number_of(field));
    if (!std::all_of(node.operands.begin() + (absolute ? field.rank() : 0), node.operands.end(), is_whole_number))
      rule_out(field);
  }
  for (const Expr& expr : post_order(subscripts_of_targets)) {
    if (expr.node().op == Op::load) rule_out(expr.node().as<LoadOf>().field);
  }
  for (const FieldUse& use : body.fields) {
    if (use.written && group.has_order) rule_out(use.field);
  }
  for (const Node& node : body.nodes) {
    if (node.op == Op::bound_index) group.loop_depth = std::max(group.loop_depth, node.index() + 1);
  }
  group.nodes = body.nodes.size();
  if (depth + 2 > limits::nesting) group.stays_alone = {"its groups of assignments nest too deeply", "flatten them"};
}

}  // namespace

bool has_in_order_group(const KernelFunction& function) {
  bool found = false;
  for_each_assignment(function.assignments(), [&](const AssignmentNode& node) {
    const auto* group = std::get_if<Group>(&node.action);
    found = found || (group != nullptr && group->ordering == Ordering::in_order);
  });
  return found;
}

bool stays_in_interiors(const Plan& plan, const KernelTask& task) {
  const Body& body = task.function.body();
  const auto is_inside = [&](const FieldAccess& access) {
    const FieldPlan& field = plan.fields[access.field];
    const auto has_boundary = [](const auto& faces) { return std::ranges::any_of(faces, &FacePlan::is_filled); };
    return is_zero(field.ghost) && field.field.options().axes.empty() && field.copied_around.none() &&
           std::ranges::none_of(field.faces, has_boundary) && field.interior.contains(access.cells);
  };
  return plan.grid.sharing() == nullptr && task.role == Role::stage && task.dense && !task.frame && !task.reach &&
         !task.box.empty() && body.ordered_axes == 0 && !body.reduces_into_field &&
         task.function.config().index_dtype == i64 && std::ranges::all_of(task.accesses, is_inside) &&
         straying_axes(plan, task).empty();
}

bool writes_tagged(const KernelTask& task, const Tag& tag) {
  return std::ranges::any_of(task.function.body().fields, [&](const FieldUse& use) {
    return use.written && use.field.options().tags.contains(tag);
  });
}

Offset offset_of(const FieldAccess& access) {
  if (!access.offset || access.end_component > access.first_component + 1) return any_offset;
  Offset offset{};
  for (const AxisAccess& along : access.map) offset[along.axis] = along.lowest;
  return offset;
}

Offset offset_between(const Offset& from, Offset to) {
  std::ranges::transform(to, from, to.begin(), std::minus());
  return to;
}

Index along_axes(const Offset& offset, int rank) {
  Index result;
  for (int axis = 0; axis < rank; ++axis) result.push_back(offset[axis]);
  return result;
}

Arithmetic arithmetic_of(const KernelTask& task) {
  const CreateKernelConfig& config = task.function.config();
  return {config.default_dtype, config.index_dtype, config.math, config.flush_denormals, config.checked};
}

bool meet_within_cell(const std::set<Offset>& a, const std::set<Offset>& b) {
  return a.empty() || b.empty() || (a.size() == 1 && a == b && *a.begin() != any_offset);
}

bool depends_on_slice(const KernelTask& task) {
  if (!task.frame) return false;
  const Varies ordered = task.function.body().ordered_axes;
  std::map<Variable, const FieldAccess*> stores;
  for (const FieldAccess& store : task.accesses) {
    if (!store.writes()) continue;
    Varies spanned = ordered;
    for (const AxisAccess& along : store.map) spanned |= with_axis(along.axis);
    if (offset_of(store) == any_offset || spanned != with_axis(task.box.rank()) - 1) return true;
    stores[{store.field, store.first_component}] = &store;
  }
  return std::ranges::any_of(task.accesses, [&](const FieldAccess& access) {
    const auto store = stores.lower_bound({access.field, access.first_component});
    if (store == stores.end() || !(store->first < Variable{access.field, access.end_component})) return false;
    Offset own = offset_of(access);
    const Offset stored = offset_of(*store->second);
    for (int axis = 0; axis < limits::axes && own != any_offset; ++axis) {
      if ((ordered & with_axis(axis)) != 0) own[axis] = stored[axis];
    }
    return own != stored;
  });
}

KernelGroup::KernelGroup(const Plan& plan, Task& task) : tasks{&task} {
  for_each_node(task, [&](const Task& node) {
    for (const Version version : node.inputs) uses[plan.versions[version].variable].input = version;
    for (const Version version : node.outputs) uses[plan.versions[version].variable].output = version;
  });
  if (kernel() == nullptr) return;
  add_accesses(plan, *kernel(), *this);
  add_formulas(plan, kernel()->function, *this);
  in_interiors = stays_in_interiors(plan, *kernel());
  if (kernel()->halo) {
    stays_alone = {"it is a boundary", "give the boundary a plain formula of other fields"};
  } else if (!kernel()->rings.empty()) {
    stays_alone = {"it stores across a periodic boundary between ranks", "write it as a gather"};
  }
}

std::string KernelGroup::label() const {
  const Task& task = *tasks.front();
  if (kernel() != nullptr)
    return kernel()->label + (tasks.size() > 1 ? concat(" with ", tasks.size() - 1, " more") : "");
  if (const auto* call = task.as<CallTask>()) return "the call " + quote(call->call.name);
  if (task.as<ScalarTask>() != nullptr) return "a scalar statement";
  return task.as<RotateTask>() != nullptr ? "a swap" : task.as<LoopTask>() != nullptr ? "a loop" : "a branch";
}

double KernelGroup::bytes() const {
  double sum = 0;
  for (const auto& [variable, use] : uses) sum += use.bytes_read + use.bytes_written;
  return sum;
}

std::optional<Refusal> KernelGroup::clash_with(const Plan& plan, const KernelGroup& other) const {
  for (const KernelGroup* group : {this, &other}) {
    if (group->stays_alone)
      return Refusal{concat(group->label(), " keeps its own kernel, since ", group->stays_alone->reason),
                     group->stays_alone->remedy};
  }
  if (arithmetic_of(*kernel()) != arithmetic_of(*other.kernel()))
    return Refusal{"their Programs differ in their types, math or checks", "give both one config"};
  for (const auto& [name, theirs] : other.names) {
    const auto own = names.find(name);
    if (own == names.end()) continue;
    if (own->second.identity != theirs.identity)
      return Refusal{"they use different fields or symbols called " + quote(name), "rename one"};
    if (own->second.kind == NameUse::Kind::result || theirs.kind == NameUse::Kind::result)
      return Refusal{concat("one needs the whole reduction ", quote(name)), "use that of the step before"};
    if (own->second.kind != theirs.kind || theirs.kind == NameUse::Kind::value)
      return Refusal{"each gives its own meaning to " + quote(name), "use two symbols"};
  }
  for (const auto& [one, its_partner] : {std::pair(this, &other), std::pair(&other, this)}) {
    for (const int field : one->fields_at_run_time_offsets) {
      const auto end = its_partner->uses.lower_bound({field + 1, 0});
      for (auto use = its_partner->uses.lower_bound({field, 0}); use != end; ++use) {
        if (use->second.reads.contains(any_offset) || use->second.writes.contains(any_offset))
          return Refusal{concat("both pick elements of ", quote(plan.fields[field].field.name()), " at run time"),
                         "write them as one stage"};
      }
    }
  }
  return std::nullopt;
}

void KernelGroup::add_formulas_of(const KernelGroup& other) {
  names.insert(other.names.begin(), other.names.end());
  in_interiors = in_interiors && other.in_interiors;
  fields_read_at.insert(other.fields_read_at.begin(), other.fields_read_at.end());
  fields_at_run_time_offsets.insert(other.fields_at_run_time_offsets.begin(), other.fields_at_run_time_offsets.end());
  fields_not_plainly_read.insert(other.fields_not_plainly_read.begin(), other.fields_not_plainly_read.end());
}

}  // namespace weft::detail
