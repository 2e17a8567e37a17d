#include "weft/dsl/adjoint/adjoints.hpp"

#include <algorithm>
#include <utility>

#include "weft/dsl/adjoint/cotangents.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/dsl/statements.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail::adjoint {

bool Support::add(const Support& other) {
  const std::size_t known = symbols.size();
  symbols.insert(other.symbols.begin(), other.symbols.end());
  return cells.add(other.cells) || symbols.size() > known;
}

Adjoints::Adjoints(const ForwardRun& run, const std::vector<Field>& fields, const std::vector<Symbol>& symbols)
    : run_(run) {
  for (const Field& field : fields) activate(*wanted_.insert(run.plan().number_of(field)).first);
  for (const Symbol& symbol : symbols) activate(symbol);
  for (const Symbol& result : run.results()) activate(result);
  // Nothing is known of what a call's results depend on.
  for (const CallTask* call : run.calls()) {
    for (const int field : call->reads) activate(field);
    for (const int field : call->writes) activate(field);
    for (const SymbolPlan& entry : run.plan().symbols) {
      if (is_float(entry.dtype)) activate(entry.symbol);
    }
  }
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const FlatKernel* kernel : run.kernels()) {
      const std::vector<bool> active = active_in(*kernel);
      for (const Output& output : kernel->outputs) {
        if (!active[output.value]) continue;
        has_grown =
            (output.symbol ? activate(*output.symbol) : activate(kernel->elements[*output.place].field)) || has_grown;
      }
    }
  }
  // No stage runs over the cells of a field beside a list, so those are kept whole. They start at 0.
  for (const auto& [field, adjoint] : fields_) {
    for (const Variable variable : adjoint.list() ? variables_of(run.plan(), field) : std::vector<Variable>())
      support_.cells.add(variable, run.variable_cells(field));
  }
}

bool Adjoints::activate(int field) {
  const Plan& plan = run_.plan();
  if (is_active(field) || !is_float(plan.fields[field].dtype)) return false;
  for (int number = 0; number < std::ssize(plan.fields); ++number) {
    const FieldPlan& member = plan.fields[number];
    if (member.alias_set == plan.fields[field].alias_set)
      fields_.emplace(number, run_.field_like(number, "adjoint of " + member.field.name(), loaded_type(member.dtype)));
  }
  return true;
}

bool Adjoints::activate(const Symbol& symbol) {
  if (!numbers_.try_emplace(symbol.identity(), symbols_.size()).second) return false;
  symbols_.emplace_back("adjoint of " + symbol.name(), f64);
  return true;
}

std::vector<bool> Adjoints::active_in(const FlatKernel& kernel) const {
  return active_nodes(kernel, [&](NodeId id) {
    if (kernel.body[id].op == Op::input) return is_active(kernel.symbol_of(id));
    const Element& element = kernel.elements[kernel.body[id].index()];
    return is_active(element.field) && intersects(element.cells, run_.variable_cells(element.field));
  });
}

std::optional<Expr> Adjoints::current(const Element& element, const Box& cells) const {
  if (!is_active(element.field)) return std::nullopt;
  const std::vector<Variable> variables = variables_of(run_.plan(), element);
  const auto is_supported = [&](Variable variable) { return support_.cells.meets(variable, cells); };
  if (std::ranges::none_of(variables, is_supported)) return std::nullopt;
  Expr value = element.in(of(element.field));
  if (of(element.field).list()) return value;
  const Box range = intersection(cells, run_.variable_cells(element.field));
  return masked(lies_in(element.indices, range, support_.cells[variables.front()]), value);
}

std::optional<Expr> Adjoints::current(const Symbol& symbol) const {
  if (!is_active(symbol) || !support_.symbols.contains(numbers_.at(symbol.identity()))) return std::nullopt;
  return of(symbol);
}

Assignment Adjoints::add_to(const Element& element, const Box& cells, const Expr& term) {
  const std::optional<Expr> old = current(element, cells);
  support_.cells.add({element.field, *element.component}, intersection(cells, run_.variable_cells(element.field)));
  return store_into(element.in(of(element.field)), old ? *old + term : term);
}

Statement Adjoints::add_to(const Symbol& symbol, const Expr& term) {
  const std::optional<Expr> old = current(symbol);
  support_.symbols.insert(numbers_.at(symbol.identity()));
  return set_scalar(of(symbol), old ? *old + term : term);
}

void Adjoints::clear(const Symbol& symbol) {
  if (is_active(symbol)) support_.symbols.erase(numbers_.at(symbol.identity()));
}

void Adjoints::cover(const std::vector<Variable>& variables, const Box& cells, Statements& statements) {
  for (const auto& [field, component] : variables) {
    const Field& adjoint = of(field);
    BoxSet missing(intersection(cells, run_.variable_cells(field)));
    for (const Box& known : support_.cells[{field, component}]) missing.remove(known);
    for (const Box& box : missing) {
      statements.push_back(stage_over(domain_in(adjoint, box), {store_into(own_element(adjoint, component), 0)},
                                      "zeros for the " + adjoint.name()));
      support_.cells.add({field, component}, box);
    }
  }
}

void Adjoints::cover(const Support& wider, Statements& statements) {
  for (const auto& [variable, boxes] : wider.cells) {
    for (const Box& box : boxes) cover({variable}, box, statements);
  }
  for (const int number : wider.symbols) {
    if (support_.symbols.insert(number).second) statements.push_back(set_scalar(symbols_[number], 0));
  }
}

std::string Adjoints::new_name(const std::string& purpose) { return concat(purpose, ' ', ++names_); }

}  // namespace weft::detail::adjoint
