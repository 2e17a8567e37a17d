#include "weft/dsl/adjoint/gather.hpp"

#include <algorithm>
#include <unordered_map>

#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"

namespace weft::detail::adjoint {

Expr is_in(const Box& box) { return *lies_in(own_cell(box.rank()), grown(box, Index::filled(box.rank(), 1)), box); }

const Field& Gathers::temporary_for(const StencilTerm& term, int field) {
  const Expr& base = term.cotangent.base;
  const auto known = std::ranges::find_if(temporaries_, [&](const Temporary& other) {
    return &other.base.node() == &base.node() && other.box == term.box;
  });
  if (known != temporaries_.end()) return known->field;
  // They share a stage, and so a shape.
  const FieldOptions& model = (temporaries_.empty() ? adjoints_.of(field) : temporaries_.front().field).options();
  const FieldOptions options{
      .dtype = adjoints_.of(field).options().dtype, .shape = model.shape, .origin = model.origin};
  temporaries_.push_back(
      {Field::temporary(adjoints_.new_name("adjoint term"), term.box.rank(), options), base, term.box});
  return temporaries_.back().field;
}

void Gathers::add(Variable variable, const std::vector<StencilTerm>& terms, bool is_late) {
  Box cells = moved(terms.front().box, terms.front().offset);
  for (const StencilTerm& term : terms) cells = hull(cells, moved(term.box, term.offset));
  cells = intersection(cells, run_.variable_cells(variable.field));
  std::optional<Expr> sum;
  std::unordered_map<const ExprNode*, Expr> in_own_cell;
  for (const StencilTerm& term : terms) {
    if (!intersects(cells, moved(term.box, term.offset))) continue;
    Cotangent own = term.cotangent;
    if (is_late || !is_zero(term.offset) || !term.box.contains(cells)) {
      const Field temporary = temporary_for(term, variable.field);
      if (term.box.contains(cells) && own.base.node().op != Op::load)
        in_own_cell.emplace(&own.base.node(), temporary());
      own.base = temporary(opposite(term.offset));
    }
    sum = sum ? *sum + own.value() : own.value();
  }
  if (!sum) return;
  // The centre of the stencil need not read the fields that a temporary comes from.
  const auto from_temporary = [&](const Expr& expr, const std::vector<Expr>& /*operands*/) {
    const auto known = in_own_cell.find(&expr.node());
    return known != in_own_cell.end() ? std::optional(known->second) : std::nullopt;
  };
  sums_.push_back({variable, cells, substituted({&*sum, 1}, from_temporary).front(), is_late});
}

void Gathers::append_temporaries(Statements& statements) {
  std::vector<Assignment> stores;
  stores.reserve(temporaries_.size());
  for (const auto& [field, base, box] : temporaries_) stores.push_back(field() = where(is_in(box), base, 0));
  if (!stores.empty()) statements.emplace_back(StatementNode{Stage{std::move(stores)}});
}

void Gathers::append_sums(bool are_late, Statements& statements) {
  for (const auto& [variable, cells, value, is_late] : sums_) {
    if (is_late != are_late) continue;
    Element element{.field = variable.field,
                    .indices = own_cell(cells.rank()),
                    .offset = Index::filled(cells.rank(), 0),
                    .component = variable.component};
    for (const std::int64_t index : with_component({}, adjoints_.of(variable.field), variable.component).lower)
      element.indices.emplace_back(index);
    statements.push_back(stage_over({cells}, {adjoints_.add_to(element, cells, value)}, ""));
  }
}

}  // namespace weft::detail::adjoint
