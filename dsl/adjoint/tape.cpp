#include "weft/dsl/adjoint/tape.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_set>

#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/dsl/statements.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail::adjoint {
namespace {

/// The kernel's nodes that the formulas use directly.
std::vector<NodeId> nodes_under(const FlatKernel& kernel, std::vector<Expr> pending) {
  std::set<NodeId> found;
  std::unordered_set<const ExprNode*> seen;
  while (!pending.empty()) {
    const Expr expr = pending.back();
    pending.pop_back();
    if (!seen.insert(&expr.node()).second) continue;
    if (const auto own = kernel.nodes.find(&expr.node()); own != kernel.nodes.end()) {
      found.insert(own->second);
    } else {
      pending.insert(pending.end(), expr.node().operands.begin(), expr.node().operands.end());
    }
  }
  return {found.begin(), found.end()};
}

/// Those of the loads under the roots whose cells a step may change, and that differ from cell to cell.
std::vector<NodeId> changing_loads(const ForwardRun& run, const FlatKernel& kernel, std::span<const NodeId> roots) {
  std::vector<NodeId> loads = reachable(kernel.body, roots);
  std::erase_if(loads, [&](NodeId id) {
    const Node& node = kernel.body[id];
    return node.op != Op::load || kernel.is_uniform(id) || !run.changes(kernel.elements[node.index()]);
  });
  return loads;
}

Variable key_of(const Element& element) { return {element.field, element.component.value_or(-1)}; }

}  // namespace

Tape::Tape(const ForwardRun& run, std::int64_t steps, const Expr& reverse_time)
    : run_(run),
      steps_(steps),
      reverse_time_(reverse_time),
      slots_{{floor_mod(time_step(), steps), floor_mod(reverse_time, steps), steps}} {}

std::int64_t Tape::bytes() const { return std::reduce(bytes_.begin(), bytes_.end()); }

std::int64_t Tape::most_steps() const {
  std::int64_t most = limits::components;
  for (const Field& field : fields_) {
    if (const Index& components = field.options().components; !components.empty())
      most = std::min(most, limits::components / (components[0] / steps_));
  }
  return most;
}

void Tape::forget(int field) {
  std::erase_if(recorded_, [&](const auto& entry) { return entry.first.field == field; });
}

void Tape::forget(const Symbol& symbol) {
  std::erase_if(symbols_, [&](const auto& entry) { return entry.first.first == symbol.identity(); });
}

void Tape::forget_all() {
  recorded_.clear();
  symbols_.clear();
}

void Tape::enter_loop(const Symbol& counter, std::int64_t passes) {
  const Slots outer = slots_.back();
  const std::int64_t count = std::min(outer.count, limits::coordinate / passes) * passes;
  // The remainder shows that the slot is in range.
  const auto within_loop = [&](const Expr& slot) { return floor_mod(slot * passes + counter, count); };
  slots_.push_back({within_loop(outer.recording), within_loop(outer.reading), count});
  forget_all();
}

void Tape::leave_loop() {
  slots_.pop_back();
  forget_all();
}

void Tape::truncate(std::size_t count) {
  fields_.erase(fields_.begin() + static_cast<std::ptrdiff_t>(count), fields_.end());
  bytes_.resize(count);
  forget_all();
}

Field Tape::new_tape(const std::string& of, DType type, const Box& interior, const Box& cells, const Index& axes,
                     int width) {
  const std::int64_t count = slots_.back().count * width;
  if (count > limits::components) {
    fail("cannot differentiate this Program: its adjoint needs ", count / steps_, " values of ", of,
         " in each cell and step, and the limit is ", limits::components, "; make the passes of its loop steps");
  }
  bytes_.push_back(hull(interior, cells).cells() * count * size_of(type));
  FieldOptions options{.dtype = type, .components = {count}, .axes = axes};
  const Grid& grid = run_.plan().grid;
  const Field on_grid(concat("tape ", fields_.size() + 1, " of ", of), cells.rank(), options);
  const bool fits_grid = axes.empty() ? cells.rank() == grid.rank() : axes[axes.size() - 1] < grid.rank();
  if (fits_grid && interior == along_field(grid.whole(), on_grid)) return fields_.emplace_back(on_grid);
  options.shape = interior.shape();
  options.origin = interior.lower;
  return fields_.emplace_back(on_grid.name(), cells.rank(), options);
}

Expr Tape::saved_number(const Expr& value, const std::string& name, DType type, Statements& recording) {
  const Slots& slots = slots_.back();
  const Field tape(concat("tape ", fields_.size() + 1, " of ", name), 1, {.dtype = type, .shape = {slots.count}});
  fields_.push_back(tape);
  bytes_.push_back(slots.count * size_of(type));
  recording.push_back(stage_over({}, {tape.at(slots.recording) = value}, tape.name()));
  return tape.at(slots.reading);
}

Expr Tape::saved(const Symbol& symbol, DType type, Statements& recording, Statements& reading) {
  if (const auto known = symbols_.find({symbol.identity(), type}); known != symbols_.end()) return known->second;
  Expr value = saved_number(cast(type, symbol), symbol.name(), type, recording);
  if (!is_float(type)) {
    // As a symbol it can be an index that is known at the call.
    const Symbol copy("value from " + fields_.back().name(), type);
    reading.push_back(set_scalar(copy, value));
    value = copy;
  }
  symbols_.emplace(std::pair(symbol.identity(), type), value);
  return value;
}

bool Tape::is_recorded(const Element& element, const Box& cells) const {
  const auto known = recorded_.find(key_of(element));
  return !element.swept && known != recorded_.end() && known->second.cells.contains(cells);
}

Expr Tape::saved(const Element& element, const Box& cells, Statements& recording) {
  const FieldPlan& field = run_.plan().fields[element.field];
  const Field& mirror = run_.mirrors()[element.field];
  if (field.is_list()) {
    fail("cannot differentiate this Program: its adjoint needs earlier values of ", quote(mirror.name()),
         ", which lies beside an index list; keep them in a field of the grid");
  }
  const Slots& slots = slots_.back();
  const int width = element.component ? 1 : field.components();
  if (field.rank() == 0 && element.component)
    return saved_number(element.in(mirror), mirror.name(), field.dtype, recording);
  const Box& interior = 2 * cells.cells() < field.interior.cells() ? cells : field.interior;
  const Field tape = is_recorded(element, cells)
                         ? recorded_.at(key_of(element)).tape
                         : new_tape(mirror.name(), field.dtype, interior, cells, mirror.options().axes, width);
  if (!is_recorded(element, cells)) {
    std::vector<Assignment> stores;
    stores.reserve(width);
    for (int number = 0; number < width; ++number)
      stores.push_back(tape()[slots.recording * width + number] =
                           own_element(mirror, element.component.value_or(number)));
    recording.push_back(stage_over(domain_in(mirror, cells), std::move(stores), tape.name()));
    if (!element.swept) recorded_.insert_or_assign(key_of(element), Recorded{tape, cells});
  }
  Expr number = 0;
  for (int axis = 0; !element.component && axis < mirror.options().components.size(); ++axis)
    number = number * mirror.options().components[axis] + element.indices[field.rank() + axis];
  Element on_tape = element;
  on_tape.indices.resize(field.rank());
  on_tape.indices.push_back(slots.reading * width + number);
  return on_tape.in(tape);
}

Expr Tape::saved_result(const FlatKernel& kernel, NodeId id, const Box& box, Statements& recording) {
  const Field tape = new_tape("a term", kernel.body[id].type, box, box, {}, 1);
  recording.push_back(stage_over({box}, {tape()[slots_.back().recording] = kernel.formulas[id]}, tape.name()));
  return tape()[slots_.back().reading];
}

bool Tape::are_results_smaller(const FlatKernel& kernel, const std::vector<NodeId>& results, const Box& box) const {
  const auto is_in_loop = [&](NodeId id) { return (kernel.body[id].varies & with_any_bound_index) != 0; };
  if (kernel.domain.list || kernel.domain.sweep || box.rank() == 0 || std::ranges::any_of(results, is_in_loop))
    return false;
  std::int64_t of_results = 0;
  for (const NodeId id : results) of_results += box.cells() * size_of(kernel.body[id].type);
  std::map<Variable, Box> inputs;
  for (const NodeId id : changing_loads(run_, kernel, results)) {
    const int place = kernel.body[id].index();
    const Box cells = kernel.cells_of(place, box);
    if (is_recorded(kernel.elements[place], cells)) continue;
    Box& around = inputs.try_emplace(key_of(kernel.elements[place]), cells).first->second;
    around = hull(around, cells);
  }
  std::int64_t of_inputs = 0;
  for (const auto& [variable, cells] : inputs) {
    const FieldPlan& field = run_.plan().fields[variable.field];
    of_inputs += cells.cells() * size_of(field.dtype) * (variable.component < 0 ? field.components() : 1);
  }
  return of_results < of_inputs;
}

void Tape::replay(const FlatKernel& kernel, const Box& box, std::span<Expr* const> formulas,
                  TapeStatements& statements) {
  const Body& body = kernel.body;
  std::vector<Expr> roots;
  for (const Expr* formula : formulas) roots.push_back(*formula);
  std::vector<NodeId> direct = nodes_under(kernel, roots);

  // Either the results that the formulas use are recorded, or the fields that those come from.
  std::vector<bool> is_changing(body.nodes.size());
  for (const NodeId id : changing_loads(run_, kernel, direct)) is_changing[id] = true;
  for (const NodeId id : reachable(body, direct))
    for_each_input(body, id, [&](NodeId input) { is_changing[id] = is_changing[id] || is_changing[input]; });
  std::vector<NodeId> results;
  std::ranges::copy_if(direct, std::back_inserter(results), [&](NodeId id) -> bool { return is_changing[id]; });
  std::map<NodeId, Expr> replaced;
  if (are_results_smaller(kernel, results, box)) {
    for (const NodeId id : results) replaced.emplace(id, saved_result(kernel, id, box, statements.before));
    std::erase_if(direct, [&](NodeId id) { return replaced.contains(id); });
  }

  std::map<std::pair<Variable, bool>, Box> around;
  const std::vector<NodeId> loads = changing_loads(run_, kernel, direct);
  const auto group_of = [&](int place) {
    return std::pair(key_of(kernel.elements[place]), kernel.elements[place].swept.has_value());
  };
  for (const NodeId id : loads) {
    const Box cells = kernel.cells_of(body[id].index(), box);
    Box& all = around.try_emplace(group_of(body[id].index()), cells).first->second;
    all = hull(all, cells);
  }
  for (const NodeId id : reachable(body, direct)) {
    const Node& node = body[id];
    if (node.op == Op::input && !kernel.symbol_of(id).same_as(time_step_symbol()) && run_.changes(kernel.symbol_of(id)))
      replaced.emplace(id, saved(kernel.symbol_of(id), node.type, statements.before, statements.reading));
    if (node.op == Op::load && kernel.is_uniform(id) && run_.changes(kernel.elements[node.index()])) {
      const std::string& name = kernel.field_of(node.index()).name();
      replaced.emplace(id, saved_number(kernel.formulas[id], name, node.type, statements.before));
    }
  }

  const auto replace = [&](const Expr& expr, const std::vector<Expr>& operands) -> std::optional<Expr> {
    if (expr.node().op == Op::input && expr.node().as<Symbol>().same_as(time_step_symbol())) return reverse_time_;
    const auto own = kernel.nodes.find(&expr.node());
    if (own == kernel.nodes.end()) return std::nullopt;
    if (const auto known = replaced.find(own->second); known != replaced.end()) return known->second;
    if (!std::ranges::binary_search(loads, own->second)) return std::nullopt;
    const int place = body[own->second].index();
    Element element = kernel.elements[place];
    element.indices = operands;
    const Expr load = saved(element, around.at(group_of(place)), element.swept ? statements.after : statements.before);
    // Over a list, the fields that are used by offset need the same interior.
    const Index& shape = load.node().as<LoadOf>().field.options().shape;
    const bool is_apart = !shape.empty() && shape != run_.plan().fields[element.field].interior.shape();
    return kernel.domain.list && is_apart ? evaluated_at(load, own_cell(kernel.domain.box.rank())) : load;
  };
  const std::vector<Expr> rewritten = substituted(roots, replace);
  for (std::size_t k = 0; k < formulas.size(); ++k) *formulas[k] = rewritten[k];
}

}  // namespace weft::detail::adjoint
