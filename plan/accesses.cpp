#include "weft/plan/accesses.hpp"

#include <algorithm>
#include <utility>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/call/intervals.hpp"
#include "weft/ir/core/cell_set.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/plan/moved_components.hpp"

namespace weft::detail {
namespace {

bool has_absolute_indices(const KernelFunction& function, const Field& field) {
  return std::ranges::any_of(post_order(formulas_of(function.assignments())), [&](const Expr& expr) {
    const ExprNode& node = expr.node();
    return node.op == Op::load && node.as<LoadOf>().absolute && node.as<LoadOf>().field == field;
  });
}

std::vector<NodeId> dynamic_subscripts(const Body& body) {
  std::vector<NodeId> roots;
  for (const Place& place : body.places) for_each_input(place, [&](NodeId id) { roots.push_back(id); });
  return roots;
}

/// Finds the maps of accesses whose offsets the footprint does not know.
class LooseAccesses {
 public:
  explicit LooseAccesses(const KernelTask& task)
      : task_(task),
        body_(task.function.body()),
        invocation_(planned_invocation(task)),
        intervals_(body_, invocation_, dynamic_subscripts(body_), Intervals::Symbols::unknown),
        loads_(loaded_places(body_)) {}

  [[nodiscard]] AccessMap of(const FieldPlan& field, int number_in_body, bool written) const {
    const bool by_offset = has_run_time_offsets(task_.function, field.field);
    const AccessMap anywhere = anywhere_in(field.interior);
    std::optional<AccessMap> map;
    const auto add = [&](const Place& place, bool conditional) {
      if (place.field != number_in_body) return;
      const AccessMap one = conditional && !by_offset ? anywhere : of(field, place, by_offset);
      map = map ? hull(*map, one, task_.box) : one;
    };
    for (const int place : written ? std::vector<int>{} : loads_) add(body_.places[place], false);
    for (const Store& store : body_.stores) {
      if (written || store.atomic_add) add(body_.places[store.place], store.condition != no_node);
    }
    // The places do not tell which of the two kinds they are.
    if (map && by_offset && has_absolute_indices(task_.function, field.field)) map = hull(*map, anywhere, task_.box);
    return map.value_or(anywhere);
  }

  [[nodiscard]] Varies axes_leaving(const Place& place, const Box& cells) const {
    Varies axes = 0;
    for (int axis = 0; axis < cells.rank(); ++axis) {
      const auto [lowest, highest] = intervals_[place.subscripts[axis]];
      if (lowest < cells.lower[axis] || highest >= cells.upper[axis]) axes |= with_axis(axis);
    }
    return axes;
  }

 private:
  /// A wider bound is that of an index's type, and says nothing about the stencil.
  static constexpr std::int64_t widest_inferred = 32;

  [[nodiscard]] AccessMap of(const FieldPlan& field, const Place& place, bool by_offset) const {
    AccessMap map = anywhere_in(field.interior);
    for (int axis = 0; axis < field.rank(); ++axis) {
      const Subscript& subscript = place.subscripts[axis];
      const Interval range = intervals_[subscript];
      const auto lies_within = [&](std::int64_t layers) {
        return range.lowest >= field.interior.lower[axis] - layers &&
               range.highest < field.interior.upper[axis] + layers;
      };
      const bool is_near = lies_within(widest_inferred);
      const bool is_exact = subscript.dynamic == no_node;
      const std::optional<AxisAccess> affine =
          body_.index_list ? std::nullopt : affine_access(body_, subscript, task_.box);
      if (by_offset && !is_exact && (task_.reach || !is_near)) {
        map[axis] = {kernel_axis(field.field, axis), 1, -reach(field), reach(field)};
      } else if (is_near && (is_exact || by_offset || has_boundary(field) || (affine && lies_within(0)))) {
        map[axis] = affine.value_or(
            AxisAccess{0, 0, static_cast<std::int64_t>(range.lowest), static_cast<std::int64_t>(range.highest)});
      }
      // What remains is a gather from the interior, of which each call checks what can be checked.
    }
    return map;
  }

  [[nodiscard]] std::int64_t reach(const FieldPlan& field) const {
    if (task_.reach) return *task_.reach;
    fail(task_.label, " uses ", quote(field.field.name()), " at offsets that are known only at run time, so its ghost ",
         "layers cannot be inferred; give the stage the largest offset as '.reach'");
  }

  static bool has_boundary(const FieldPlan& field) {
    return std::ranges::any_of(field.faces,
                               [](const auto& faces) { return std::ranges::any_of(faces, &FacePlan::is_filled); });
  }

  const KernelTask& task_;
  const Body& body_;
  Invocation invocation_;
  Intervals intervals_;
  std::vector<int> loads_;
};

/// Whether planning can evaluate the nodes in any cell.
bool are_known_ahead(const Body& body, std::span<const NodeId> roots) {
  return std::ranges::none_of(reachable(body, roots), [&](NodeId id) {
    return body[id].op == Op::load || (body[id].op == Op::input && body.inputs[body[id].payload].symbol);
  });
}

void add_symbols(const KernelFunction& function, Effects& effects) {
  for (const Input& input : function.body().inputs) {
    if (input.symbol) effects.reads.insert(input.symbol->identity());
  }
  for (const Reduction& reduction : function.body().reductions) {
    if (reduction.symbol) effects.writes.insert(reduction.symbol->identity());
  }
}

}  // namespace

Invocation planned_invocation(const KernelTask& task) {
  const Body& body = task.function.body();
  const Box frame = task.frame.value_or(task.box);
  Invocation invocation{.cells = body.index_list ? Box{{0}, {limits::coordinate}} : task.box};
  for (const Input& input : body.inputs) {
    Scalar& value = invocation.scalars.emplace_back(Scalar(0).cast(input.type));
    if (input.kind == Input::Kind::frame_lower) value = frame.lower[input.axis];
    if (input.kind == Input::Kind::frame_upper) value = frame.upper[input.axis];
    if (input.kind == Input::Kind::array_lower) value = -limits::coordinate;
    if (input.kind == Input::Kind::array_upper) value = limits::coordinate;
  }
  return invocation;
}

void find_accesses(const Plan& plan, KernelTask& task) {
  task.accesses.clear();
  std::optional<LooseAccesses> loose;
  int number_in_body = 0;
  for (const Footprint& footprint : task.function.footprints()) {
    const int number = plan.number_of(footprint.field);
    const FieldPlan& field = plan.fields[number];
    const auto add = [&](const CellAccess& element, Mode mode) {
      FieldAccess access{.field = number, .mode = mode, .end_component = field.components()};
      if (element.component) {
        access.first_component = component_number(field.field, *element.component);
        access.end_component = access.first_component + 1;
      }
      if (!field.is_list() && element.offset) {
        access.offset = element.offset;
        access.map = at_offset(field.field, *element.offset);
      } else if (!field.is_list() && !task.box.empty()) {
        if (!loose) loose.emplace(task);
        access.map = loose->of(field, number_in_body, mode != Mode::read);
      } else {
        access.map = anywhere_in(field.interior);
      }
      access.cells = image(access.map, task.box);
      if (mode == Mode::must_write && !(task.dense && access.offset)) access.mode = Mode::may_write;
      task.accesses.push_back(access);
    };
    for (const CellAccess& element : footprint.reads) add(element, Mode::read);
    for (const CellAccess& element : footprint.may_write) {
      add(element,
          std::ranges::binary_search(footprint.must_write, element, std::less{}) ? Mode::must_write : Mode::may_write);
    }
    ++number_in_body;
  }
}

bool has_run_time_offsets(const KernelFunction& function, const Field& field) {
  return std::ranges::any_of(post_order(formulas_of(function.assignments())), [&](const Expr& expr) {
    const ExprNode& node = expr.node();
    if (node.op != Op::load || node.as<LoadOf>().absolute || node.as<LoadOf>().field != field) return false;
    return std::any_of(node.operands.begin(), node.operands.begin() + field.rank(),
                       [](const Expr& offset) { return offset.node().op != Op::constant; });
  });
}

AccessFinder::AccessFinder(const Plan& plan, const KernelTask& task) : plan_(plan), body_(task.function.body()) {
  for (const FieldAccess& access : task.accesses)
    accesses_[{access.field, access.writes(), access.first_component, access.end_component, access.offset}] = &access;
}

const FieldAccess* AccessFinder::operator()(int place, bool writes) const {
  const auto meant = body_.meant_places.find(place);
  const Place& element = body_.places[meant != body_.meant_places.end() ? meant->second : place];
  const int field = plan_.number_of(body_.fields[element.field].field);
  const FieldPlan& entry = plan_.fields[field];
  const std::optional<Index> component = fixed_component(body_, element);
  const int first = component ? component_number(entry.field, *component) : 0;
  const auto found = accesses_.find({field, writes, first, component ? first + 1 : entry.components(),
                                     entry.is_list() ? std::nullopt : fixed_offset(body_, element)});
  return found != accesses_.end() ? found->second : nullptr;
}

Box meant_cells(const Plan& plan, const KernelTask& task, const FieldAccess& access) {
  if (!task.halo || task.halo->field != access.field || !access.offset) return access.cells;
  const FieldPlan& field = plan.fields[access.field];
  const Box box = along_field(task.box, field.field);
  const int axis = task.halo->axis;
  return moved(with_range(intersection(box, field.interior), axis, box.lower[axis], box.upper[axis]), *access.offset);
}

bool has_users_list(const Plan& plan, const KernelTask& task) {
  const std::optional<Field>& list = task.function.config().index_field;
  return list && !plan.fields[plan.number_of(*list)].contents;
}

bool is_absolute(const Plan& plan, const KernelTask& task, const FieldAccess& access) {
  const FieldPlan& field = plan.fields[access.field];
  return !access.offset && !field.is_list() && has_absolute_indices(task.function, field.field);
}

std::map<int, Varies> straying_axes(const Plan& plan, const KernelTask& task) {
  const auto is_loose = [&](const FieldAccess& access) {
    return !access.offset && !plan.fields[access.field].is_list();
  };
  if (task.box.empty() || std::ranges::none_of(task.accesses, is_loose)) return {};
  const Body& body = task.function.body();
  const LooseAccesses loose(task);
  const AccessFinder access_of(plan, task);
  std::map<int, Varies> axes;
  const auto note = [&](int place, bool writes) {
    const FieldAccess* access = access_of(place, writes);
    if (access == nullptr || !is_loose(*access)) return;
    if (const Varies found = loose.axes_leaving(body.places[place], access->cells); found != 0)
      axes[access->field] |= found;
  };
  for (const int place : loaded_places(body)) note(place, false);
  for (const Store& store : body.stores) note(store.place, true);
  return axes;
}

BoxSet surely_written(const Plan& plan, const KernelTask& task, const FieldAccess& store) {
  if (store.mode == Mode::must_write) return {store.cells};
  constexpr std::int64_t few_cells = 4096;
  const Body& body = task.function.body();
  const FieldPlan& field = plan.fields[store.field];
  const bool is_costly =
      intersects(store.cells, field.interior) && std::max(task.box.cells(), store.cells.cells()) > few_cells;
  if (body.index_list || is_costly || store.end_component > store.first_component + 1) return {};
  const AccessFinder access_of(plan, task);
  const Invocation invocation = planned_invocation(task);
  CellSet cells(store.cells);
  for (const Store& candidate : body.stores) {
    const Place& place = body.places[candidate.place];
    std::vector<NodeId> roots{candidate.condition};
    for_each_input(place, [&](NodeId id) { roots.push_back(id); });
    const std::vector<NodeId> order = evaluation_order(body, roots);
    for (const AxisRange& range : body.ranges) roots.insert(roots.end(), {range.start, range.stop});
    if (access_of(candidate.place, true) != &store || !are_known_ahead(body, roots)) continue;
    Evaluator evaluator(body, invocation);
    const auto note_cell = [&] {
      evaluator.run(order);
      Index cell;
      for (int axis = 0; axis < field.rank(); ++axis) cell.push_back(evaluator.index(place.subscripts[axis]));
      if (evaluator.holds(candidate.condition)) cells.add(box_of(cell));
      return true;
    };
    evaluator.for_each_cell(note_cell, body.varies(place) | body.varies(candidate.condition));
  }
  BoxSet written;
  for (const Box& box : cells.boxes()) written.add(box);
  return written;
}

std::vector<StoreInputs> reads_by_store(const Plan& plan, const KernelTask& task) {
  const Body& body = task.function.body();
  const AccessFinder access_of(plan, task);
  std::vector<StoreInputs> result;
  std::vector<const Store*> seen_for(body.nodes.size());
  for (const Store& store : body.stores) {
    StoreInputs& inputs = result.emplace_back(StoreInputs{access_of(store.place, true), {}});
    if (store.atomic_add) inputs.reads.push_back(access_of(store.place, false));
    std::vector<NodeId> open;
    const auto reach = [&](NodeId id) {
      if (id != no_node && std::exchange(seen_for[id], &store) != &store) open.push_back(id);
    };
    reach(store.value);
    reach(store.condition);
    while (!open.empty()) {
      const NodeId id = open.back();
      open.pop_back();
      if (body[id].op == Op::load) inputs.reads.push_back(access_of(body[id].index(), false));
      for_each_input(body, id, reach);
    }
    std::erase(inputs.reads, nullptr);
  }
  return result;
}

bool passes_face(const Box& cells, const Box& interior, int face) {
  const int axis = face / 2;
  if (cells.empty()) return false;
  return face % 2 == 0 ? cells.lower[axis] < interior.lower[axis] : cells.upper[axis] > interior.upper[axis];
}

bool overwrites_all(const Plan& plan, const KernelTask& task, int field, const Box& cells) {
  std::set<int> components;
  for (const FieldAccess& access : task.accesses) {
    if (access.field != field) continue;
    if (!access.writes()) return false;
    const bool is_one = access.end_component == access.first_component + 1;
    if (access.mode == Mode::must_write && is_one && access.cells.contains(cells))
      components.insert(access.first_component);
  }
  return std::ssize(components) == plan.fields[field].components();
}

double bytes_moved(const Plan& plan, const KernelTask& task) {
  std::set<std::tuple<int, int, bool>> counted;
  double bytes = 0;
  for (const FieldAccess& access : task.accesses) {
    const int end = end_of_moved(plan, task, access);
    for (int component = access.first_component; component < end; ++component) {
      if (!counted.emplace(access.field, component, access.writes()).second) continue;
      bytes += static_cast<double>(access.cells.cells()) * size_of(plan.fields[access.field].dtype);
    }
  }
  return bytes;
}

void Effects::add(const Effects& other) {
  reads.insert(other.reads.begin(), other.reads.end());
  writes.insert(other.writes.begin(), other.writes.end());
  opaque = opaque || other.opaque;
}

Effects effects_of(const Plan& plan, const Task& task) {
  Effects effects;
  const auto identity = [&](int field) { return plan.fields[field].field.identity(); };
  if (const auto* kernel = task.as<KernelTask>()) {
    for (const FieldAccess& access : kernel->accesses) {
      (access.writes() ? effects.writes : effects.reads).insert(identity(access.field));
    }
    add_symbols(kernel->function, effects);
  } else if (const auto* scalar = task.as<ScalarTask>()) {
    add_symbols(scalar->function, effects);
    effects.writes.insert(scalar->symbol.identity());
  } else if (const auto* rotate = task.as<RotateTask>()) {
    for (const int field : rotate->fields) effects.writes.insert(identity(field));
    effects.reads = effects.writes;
  } else if (const auto* call = task.as<CallTask>()) {
    for (const int field : call->reads) effects.reads.insert(identity(field));
    for (const int field : call->writes) effects.writes.insert(identity(field));
    effects.opaque = true;
  } else if (const auto* branch = task.as<BranchTask>()) {
    effects.reads.insert(branch->condition.identity());
  }
  for_each_block(task, [&](const Block& block) { effects.add(effects_of_all(plan, block)); });
  return effects;
}

Effects effects_of_all(const Plan& plan, const Block& block) {
  Effects effects;
  for (const Task& task : block) effects.add(effects_of(plan, task));
  return effects;
}

}  // namespace weft::detail
