#include "weft/dsl/adjoint/flat_kernel.hpp"

#include <algorithm>
#include <set>

#include "weft/dsl/adjoint/flat_body.hpp"
#include "weft/dsl/assignments.hpp"
#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/dsl/statements.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/program/stage_function.hpp"
#include "weft/plan/accesses.hpp"

namespace weft::detail::adjoint {
namespace {

/// The forward run has checked the indices.
ProgramConfig config_like(const CreateKernelConfig& config) {
  return {config.default_dtype, i64, config.math, config.flush_denormals, false};
}

Combine as_written(Combine combine) { return combine == Combine::binned_sum ? Combine::sum : combine; }

Expr typed_number(Scalar value) {
  const DType type = value.dtype();
  if (type == boolean) return value.as<bool>();
  if (is_float(type)) return cast(type, value.as<double>());
  return type == u64 ? cast(type, value.as<std::uint64_t>()) : cast(type, value.as<std::int64_t>());
}

class FormulaWriter {
 public:
  FormulaWriter(const Plan& plan, const std::vector<Field>& mirrors, const KernelTask* task, FlatKernel& kernel)
      : plan_(plan), mirrors_(mirrors), task_(task), kernel_(kernel), body_(kernel.body), known_(body_.places.size()) {
    for (const ConstantTable& table : body_.tables) tables_.emplace_back(table.name, table.values);
    kernel.elements.resize(body_.places.size());
  }

  void run() {
    for (NodeId id = 0; id < std::ssize(body_.nodes); ++id) {
      kernel_.formulas.push_back(formula(id));
      kernel_.nodes.emplace(&kernel_.formulas.back().node(), id);
    }
    for (int place = 0; place < std::ssize(body_.places); ++place) element(place);
  }

 private:
  Expr formula(NodeId id) {
    const Node& node = body_[id];
    for (int axis = 0; body_.index_list && axis < std::ssize(body_.cell); ++axis) {
      if (body_.cell[axis].dynamic == id) return coord(axis);
    }
    const auto operand = [&](int position) { return kernel_.formulas[node.operands[position]]; };
    switch (node.op) {
      case Op::constant: return typed_number(node.constant());
      case Op::input: return cast(node.type, kernel_.symbol_of(id));
      case Op::coord: return coord(node.index());
      case Op::bound_index: return Symbol(own_symbol_name(concat("index ", id)), i64);
      case Op::load: return element(node.index()).in(mirrors_[element(node.index()).field]);
      case Op::lookup: return cast(node.type, tables_[node.index()][operand(0)]);
      case Op::cast: return cast(node.type, operand(0));
      case Op::reduce: {
        const auto [begin, end, unused] = body_[node.operands[0]].operands;
        return make_expr(Op::reduce, {kernel_.formulas[begin], kernel_.formulas[end], operand(1)},
                         ReduceOver{static_cast<Combine>(node.payload), operand(0).node().as<Symbol>()});
      }
      default: break;
    }
    std::vector<Expr> operands;
    for (const NodeId input : node.operands) {
      if (input == no_node) continue;
      // The cast keeps lowering from making an fma where the kernel has none.
      const bool would_fuse = (node.op == Op::add || node.op == Op::sub) && body_[input].op == Op::mul;
      const Expr& value = kernel_.formulas[input];
      operands.push_back(would_fuse && is_float(node.type) ? cast(node.type, value) : value);
    }
    return make_expr(node.op, std::move(operands));
  }

  [[nodiscard]] Expr index_of(const Subscript& subscript) const {
    std::optional<Expr> sum;
    const auto add = [&](const Expr& term) { sum = sum ? *sum + term : term; };
    for (int axis = 0; axis < limits::axes; ++axis) {
      if (subscript.scale[axis] != 0) add(subscript.scale[axis] * coord(axis));
    }
    if (subscript.dynamic != no_node) add(kernel_.formulas[subscript.dynamic]);
    if (!sum || subscript.offset != 0) add(subscript.offset);
    return *sum;
  }

  /// Around the cells of an element that lies at no offset.
  [[nodiscard]] Box loose_cells(const Place& place, int number) const {
    const FieldPlan& field = plan_.fields[number];
    Box cells = extent_of(field);
    if (field.has_inferred_bounds()) {
      cells = with_range(cells, 0, 0, 0);
      for (const FieldAccess& access : task_->accesses) {
        if (access.field == number) cells = hull(cells, access.cells);
      }
    }
    for (int dimension = 0; dimension < field.rank() && !body_.index_list; ++dimension) {
      const std::optional<AxisAccess> along = affine_access(body_, place.subscripts[dimension], task_->box);
      if (!along) continue;
      const Box range = image({*along}, task_->box);
      cells = intersection(cells, with_range(cells, dimension, range.lower[0], range.upper[0]));
    }
    return cells;
  }

  const Element& element(int number) {
    Element& element = kernel_.elements[number];
    if (known_[number]) return element;
    known_[number] = true;
    const Place& place = body_.places[number];
    const FieldUse& use = body_.fields[place.field];
    element.field = plan_.number_of(use.field);
    const FieldPlan& field = plan_.fields[element.field];
    for (const Subscript& subscript : place.subscripts) element.indices.push_back(index_of(subscript));
    if (const std::optional<Index> component = fixed_component(body_, place))
      element.component = component_number(use.field, *component);
    const bool has_cells = use.by_offset || (use.field.rank() == std::ssize(body_.cell) && !field.is_list());
    const bool is_listed = body_.index_list && (use.field.list() || use.field.kind() == FieldKind::index_list);
    if (has_cells || is_listed) element.offset = fixed_offset(body_, place);
    if (is_listed && !element.offset && place.subscripts.front().scale[0] != 0)
      fail("cannot differentiate ", kernel_.label, ", which uses ", quote(use.field.name()), " at a computed offset");
    if (is_listed || has_users_list(plan_, *task_)) {
      element.cells = field.has_inferred_bounds() ? loose_cells(place, element.field) : extent_of(field);
    } else if (element.offset) {
      element.cells = moved(along_field(task_->box, use.field), *element.offset);
      element.is_exact = !body_.index_list;
    } else {
      element.cells = loose_cells(place, element.field);
    }
    return element;
  }

  const Plan& plan_;
  const std::vector<Field>& mirrors_;
  const KernelTask* task_;
  FlatKernel& kernel_;
  const Body& body_;
  std::vector<bool> known_;
  std::vector<Table> tables_;
};

/// Notes which of the elements that a sweep loads an earlier cell has stored.
void find_swept_elements(FlatKernel& kernel) {
  const auto [axis, backward] = *kernel.domain.sweep;
  for (int number = 0; number < std::ssize(kernel.outputs); ++number) {
    const Output& output = kernel.outputs[number];
    if (!output.place) continue;
    const Element stored = kernel.elements[*output.place];
    for (Element& element : kernel.elements) {
      if (element.field != stored.field) continue;
      if (!element.offset || !element.component || element.offset->size() != kernel.domain.box.rank()) {
        kernel.refusal = concat("its sweep uses ", quote(kernel.field_of(*output.place).name()),
                                " at computed places, or without all axes; carry values from cell to cell by offsets");
        kernel.revisits_cells =
            kernel.outputs.size() == 1 && std::ranges::count(kernel.elements, stored.field, &Element::field) == 1;
        return;
      }
      if (!stored.offset || element.component != stored.component) continue;
      Index in_line = *stored.offset;
      in_line[axis] = (*element.offset)[axis];
      const std::int64_t ahead = (in_line[axis] - (*stored.offset)[axis]) * (backward ? -1 : 1);
      if (in_line == *element.offset && ahead < 0) element.swept = number;
    }
  }
}

bool are_rows_distinct(const Plan& plan, const KernelTask& task, const FlatKernel& kernel) {
  const FieldPlan& list = plan.fields[plan.number_of(*task.function.config().index_field)];
  if (list.contents && list.contents->empty()) {
    return std::ranges::any_of(plan.points, [&](const PointLists& lists) {
      const auto* injection = std::get_if<InjectionLists>(&lists.fields);
      return injection != nullptr && plan.fields[injection->cells].field == list.field;
    });
  }
  if (list.contents) {
    std::set<std::vector<std::int64_t>> cells;
    for (auto row = list.contents->begin(); row != list.contents->end(); row += list.components())
      cells.emplace(row, row + list.components());
    return std::ssize(cells) == list.interior.cells();
  }
  // A call refuses a list in which two rows store into one element.
  return !task.function.config().assume_independent && std::ranges::any_of(kernel.outputs, [&](const Output& output) {
    if (!output.place || output.adds || output.condition != no_node) return false;
    const Element& element = kernel.elements[*output.place];
    return element.offset && element.component && !plan.fields[element.field].is_list();
  });
}

}  // namespace

Expr Element::in(const Field& other) const {
  std::vector<Expr> subscripts = indices;
  if (offset) std::ranges::copy(*offset, subscripts.begin());
  return make_expr(Op::load, std::move(subscripts), LoadOf{other, !offset});
}

FlatKernel::FlatKernel(const Plan& plan, const std::vector<Field>& mirrors, const KernelTask& kernel)
    : label(kernel.label),
      config(config_like(kernel.function.config())),
      body(flat_body(plan, kernel)),
      domain{.box = kernel.box, .sweep = kernel.function.config().sweep},
      halo(kernel.halo) {
  if (!kernel.windows.empty() && !kernel.function.config().checked) {
    fail("cannot differentiate ", label, ", whose indices into ",
         quote(plan.fields[kernel.windows[0].field].field.name()),
         " are clamped to whichever ghosts can be read; write the 'clamp' in the formula, and leave 'checked' on");
  }
  if (const std::optional<Field>& list = kernel.function.config().index_field)
    domain.list = mirrors[plan.number_of(*list)];
  for (const Store& store : body.stores) {
    outputs.push_back(
        {.value = store.value, .condition = store.condition, .place = store.place, .adds = store.atomic_add});
    if (store.combine) outputs.back().combine = as_written(*store.combine);
  }
  for (const Reduction& reduction : body.reductions) {
    outputs.push_back({.value = reduction.value, .symbol = reduction.symbol});
    if (body.rank > 0) outputs.back().combine = as_written(reduction.combine);
  }
  FormulaWriter(plan, mirrors, &kernel, *this).run();
  if (domain.sweep) find_swept_elements(*this);
  if (domain.list) has_distinct_cells = are_rows_distinct(plan, kernel, *this);
}

FlatKernel::FlatKernel(const Plan& plan, const ScalarTask& scalar)
    : label("the value of " + quote(scalar.symbol.name())),
      config(config_like(scalar.function.config())),
      body(flat_body(plan, {.function = scalar.function})),
      outputs{{.value = body.stores.front().value, .symbol = scalar.symbol}} {
  body.stores.clear();
  body.places.clear();
  FormulaWriter(plan, {}, nullptr, *this).run();
}

Box FlatKernel::cells_of(int place, const Box& box) const {
  const Element& element = elements[place];
  return element.is_exact ? moved(along_field(box, field_of(place)), *element.offset) : element.cells;
}

Statements statements_for(const FlatKernel& kernel, const std::vector<Field>& mirrors, bool has_box) {
  Statements statements;
  std::vector<Assignment> assignments;
  for (const Output& output : kernel.outputs) {
    const Expr& value = kernel.formulas[output.value];
    if (output.symbol) {
      output.combine
          ? void(assignments.emplace_back(AssignmentNode{ReduceToSymbol{*output.combine, *output.symbol, value}}))
          : statements.push_back(set_scalar(*output.symbol, value));
      continue;
    }
    const Element& element = kernel.elements[*output.place];
    const Expr target = element.in(mirrors[element.field]);
    const Assignment store = output.combine ? Assignment({ReduceToField{*output.combine, target, value}})
                             : output.adds  ? Assignment({AddInto{target, value}})
                                            : store_into(target, value);
    assignments.push_back(output.condition == no_node ? store : when(kernel.formulas[output.condition], store));
  }
  if (assignments.empty()) return statements;
  StatementNode node = stage_over(kernel.domain, std::move(assignments), "").node();
  if (!has_box) std::get<Stage>(node.action).options.box.reset();
  statements.emplace_back(std::move(node));
  return statements;
}

}  // namespace weft::detail::adjoint
