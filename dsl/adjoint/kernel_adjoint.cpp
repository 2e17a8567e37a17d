// The statements come in an order in which each still finds the adjoints of the kernel's outputs:
//
//   1. a sweep in the opposite direction, which completes those adjoints;
//   2. the terms for what the kernel does not store: gathers, and scatters in which no two cells meet;
//   3. the adjoints of the stored elements, which become 0 or the terms for their old values;
//   4. the gathers into fields that the kernel also stores into.
#include "weft/dsl/adjoint/kernel_adjoint.hpp"

#include <algorithm>
#include <deque>

#include "weft/dsl/adjoint/gather.hpp"
#include "weft/dsl/adjoint/point_terms.hpp"
#include "weft/dsl/assignments.hpp"
#include "weft/dsl/calculus/chain_rule.hpp"
#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/dsl/statements.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/plan/accesses.hpp"

namespace weft::detail::adjoint {
namespace {

/// For the adjoint of a load.
struct Term {
  int place;
  Cotangent cotangent;
  Box box;  ///< of the cells that have it
};

struct SymbolTerm {
  Symbol symbol;
  Expr value;
};

struct OutputAdjoint {
  std::optional<Expr> seed{};      ///< unset where it is 0
  std::optional<Cotangent> old{};  ///< the term for the value that it replaces
  std::optional<Expr> condition{};

  [[nodiscard]] bool stays() const { return seed && old && !old->factor && &old->base.node() == &seed->node(); }
};

bool may_meet(const Scatter& a, const Scatter& b) {
  if (a.is_atomic || b.is_atomic || a.domain.box != b.domain.box || a.domain.list != b.domain.list) return true;
  if (a.element.field != b.element.field) return false;
  if (a.element.component && b.element.component && a.element.component != b.element.component) return false;
  return !a.element.is_exact || !b.element.is_exact || intersects(a.element.cells, b.element.cells);
}

class KernelAdjoint {
 public:
  KernelAdjoint(const FlatKernel& kernel, const ForwardRun& run, Adjoints& adjoints)
      : kernel_(kernel),
        body_(kernel.body),
        run_(run),
        adjoints_(adjoints),
        domain_{kernel.domain.box, kernel.domain.list},
        elements_(kernel.elements),
        outputs_(kernel.outputs.size()) {}

  /// The kernel is their formula. A sample's adjoint comes from the `traces`.
  void weigh_by(const PointFormula& points, std::optional<int> traces) {
    points_ = &points;
    traces_ = traces;
  }

  Statements run(const std::vector<bool>& active, Tape* tape, TapeStatements& recording) {
    const auto is_live = [&](const Output& output) { return seed_of(output).has_value(); };
    if (!domain_.box.empty() && std::ranges::any_of(kernel_.outputs, is_live)) {
      if (kernel_.refusal && !kernel_.revisits_cells) refuse();
      if (kernel_.halo) leave_out_unread_corners();
      sort_terms(pull_back(kernel_, active, seeds(active)));
      if (kernel_.revisits_cells && needs_stored_values()) refuse();
      if (tape != nullptr) tape->replay(kernel_, domain_.box, formulas_in_use(), recording);
      for (const CellReduction& reduction : reductions_) statements_.push_back(reduction.statement());
      if (points_ != nullptr) weigh_terms();
      if (kernel_.domain.sweep) kernel_.revisits_cells ? revisit_back() : sweep_back();
      add_terms();
    }
    finish_symbols();
    return statements_;
  }

 private:
  [[noreturn]] void refuse() const { fail("cannot differentiate ", kernel_.label, ": ", kernel_.refusal.value_or("")); }

  [[nodiscard]] Box cells_of(int place) const { return kernel_.cells_of(place, domain_.box); }
  [[nodiscard]] DType type_of(int place) const { return loaded_type(body_.fields[body_.places[place].field].dtype); }
  [[nodiscard]] bool adds(const Output& output) const { return output.adds || points_ != nullptr; }

  [[nodiscard]] std::optional<Expr> seed_of(const Output& output) const {
    if (traces_) {
      const Element trace{*traces_, {time_step(), run_.mirrors()[points_->point]()}, {}, 0};
      return adjoints_.current(trace, run_.variable_cells(*traces_));
    }
    if (output.symbol) return adjoints_.current(*output.symbol);
    return adjoints_.current(elements_[*output.place], cells_of(*output.place));
  }

  /// A boundary passes over the ghosts of the other faces, whether or not they are read.
  void leave_out_unread_corners() {
    const FieldPlan& field = run_.plan().fields[kernel_.halo->field];
    Box read = field.interior;
    for (const Output& output : kernel_.outputs) {
      const Element& element = elements_[*output.place];
      for (const Box& cells : adjoints_.support().cells[{element.field, *element.component}])
        read = hull(read, intersection(cells, element.cells));
    }
    for (int dimension = 0; dimension < field.rank(); ++dimension) {
      const int axis = kernel_axis(field.field, dimension);
      if (dimension == kernel_.halo->axis) continue;
      Box& box = domain_.box;
      if (!passes_face(read, field.interior, 2 * dimension))
        box.lower[axis] = std::max(box.lower[axis], field.interior.lower[dimension]);
      if (!passes_face(read, field.interior, 2 * dimension + 1))
        box.upper[axis] = std::min(box.upper[axis], field.interior.upper[dimension]);
    }
  }

  std::vector<std::pair<NodeId, Cotangent>> seeds(const std::vector<bool>& active) {
    std::vector<std::pair<NodeId, Cotangent>> all;
    for (std::size_t number = 0; number < outputs_.size(); ++number) {
      const Output& output = kernel_.outputs[number];
      if (const Element* element = output.place ? &elements_[*output.place] : nullptr;
          element != nullptr && adjoints_.is_active(element->field) &&
          (kernel_.domain.sweep || (!element->component && seed_of(output))))
        adjoints_.cover(variables_of(run_.plan(), *element), element->cells, statements_);
      auto& [seed, old, condition] = outputs_[number];
      if (output.condition != no_node) condition = kernel_.formulas[output.condition];
      seed = seed_of(output);
      if (!seed) continue;
      if (kernel_.revisits_cells) seed = visits_.emplace(field_for_visits())();
      const DType type = loaded_type(body_[output.value].type);
      if (!output.place || type != type_of(*output.place)) seed = cast(type, *seed);
      seed = masked(condition, *seed);
      if (!active[output.value]) continue;
      Cotangent cotangent{*seed};
      if (output.combine && *output.combine != Combine::sum && !traces_) {
        const Varies kept = output.place ? body_.varies(body_.places[*output.place]) & with_any_axis : 0;
        const auto reduce = [&](Combine combine, const Expr& term) {
          return reductions_.emplace_back(adjoints_, domain_, kept, combine, term, type).result;
        };
        cotangent = {scaled(*seed, reduction_slope(*output.combine, kernel_.formulas[output.value], reduce))};
      }
      all.emplace_back(output.value, cotangent);
    }
    return all;
  }

  void add_for_old_value(std::size_t number, const Cotangent& cotangent) {
    std::optional<Cotangent>& old = outputs_[number].old;
    old = old ? Cotangent{old->value() + cotangent.value()} : cotangent;
  }

  /// Where the place is one that the cell stores into, the term is for the old value there. Returns the rest.
  std::optional<Cotangent> apart_from_stores(int place, Cotangent cotangent) {
    const Place& loaded = body_.places[place];
    for (std::size_t number = 0; number < outputs_.size(); ++number) {
      const Output& output = kernel_.outputs[number];
      if (!output.place || body_.places[*output.place].field != loaded.field) continue;
      const Place& stored = body_.places[*output.place];
      const Relation how = relation(loaded, stored);
      if (how == Relation::distinct || !intersects(cells_of(place), cells_of(*output.place))) continue;
      const auto is_alike = [&](const Output& other) { return other.condition == output.condition; };
      if (how == Relation::same && (output.condition == no_node || std::ranges::all_of(kernel_.outputs, is_alike))) {
        add_for_old_value(number, cotangent);
        return std::nullopt;
      }
      if ((body_.varies(loaded) & with_any_bound_index) != 0 || points_ != nullptr) {
        fail("cannot differentiate ", kernel_.label, ", which may read what it stores into ",
             quote(kernel_.field_of(place).name()), " at computed places; store into a second field");
      }
      Expr is_same = outputs_[number].condition.value_or(true);
      for (std::size_t k = 0; k < loaded.subscripts.size(); ++k) {
        if (loaded.subscripts[k] != stored.subscripts[k])
          is_same = is_same && elements_[place].indices[k] == elements_[*output.place].indices[k];
      }
      add_for_old_value(number, {where(is_same, cotangent.value(), 0)});
      cotangent = {where(is_same, 0, cotangent.value())};
    }
    return cotangent;
  }

  void sort_terms(const std::map<NodeId, Cotangent>& leaves) {
    for (const auto& [id, cotangent] : leaves) {
      if (body_[id].op == Op::input) {
        symbol_terms_.push_back({kernel_.symbol_of(id), cotangent.value()});
        continue;
      }
      const int place = body_[id].index();
      const std::optional<Expr> in_loops = in_loops_of(kernel_, place);
      const auto rest = apart_from_stores(place, in_loops ? Cotangent{masked(in_loops, cotangent.value())} : cotangent);
      if (rest) terms_.push_back({place, *rest, domain_.box});
    }
  }

  /// Whether the adjoint of a stored element must be written.
  [[nodiscard]] bool is_replaced(std::size_t number) const {
    const Output& output = kernel_.outputs[number];
    const OutputAdjoint& adjoint = outputs_[number];
    if (kernel_.revisits_cells) return true;
    if (!output.place || (adjoint.stays() && !adds(output))) return false;
    if (adjoint.old) return true;
    const bool is_log = kernel_.is_log && !adjoints_.is_wanted(elements_[*output.place].field);
    return adjoint.seed && !adds(output) && !is_log && !overwrites(kernel_, output);
  }

  /// What the tape is asked for.
  std::vector<Expr*> formulas_in_use() {
    std::vector<Expr*> formulas;
    std::set<int> places;
    const auto add = [&](Cotangent& cotangent) {
      formulas.push_back(&cotangent.base);
      if (cotangent.factor) formulas.push_back(&*cotangent.factor);
    };
    for (Term& term : terms_) {
      add(term.cotangent);
      places.insert(term.place);
    }
    for (SymbolTerm& term : symbol_terms_) formulas.push_back(&term.value);
    for (CellReduction& reduction : reductions_) formulas.push_back(&reduction.term);
    for (std::size_t number = 0; number < outputs_.size(); ++number) {
      OutputAdjoint& output = outputs_[number];
      if (is_replaced(number)) places.insert(*kernel_.outputs[number].place);
      if (is_replaced(number) && output.old) add(*output.old);
      if (output.condition && (is_replaced(number) || kernel_.domain.sweep)) formulas.push_back(&*output.condition);
    }
    for (const int place : places) {
      for (Expr& index : elements_[place].indices) formulas.push_back(&index);
    }
    return formulas;
  }

  void weigh_terms() {
    for (Term& term : terms_) {
      if (!follows_point(*points_, term.place))
        term.cotangent = {summed_over_points(run_, *points_, term.cotangent.value(), type_of(term.place))};
    }
    for (SymbolTerm& term : symbol_terms_) term.value = summed_over_points(run_, *points_, term.value, f64);
    if (std::optional<Cotangent>& old = outputs_.front().old)
      old = {summed_over_points(run_, *points_, old->value(), type_of(*kernel_.outputs.front().place))};
  }

  /// A stored value also counts through the later cells that have read it. What is left of their terms is for the
  /// values from before the sweep.
  void sweep_back() {
    const auto [axis, backward] = *kernel_.domain.sweep;
    const Box& box = domain_.box;
    std::map<int, Expr> totals;
    for (Term& term : terms_) {
      const Element& element = elements_[term.place];
      if (!element.swept) continue;
      const Element& stored = elements_[*kernel_.outputs[*element.swept].place];
      const std::int64_t behind = (*element.offset)[axis] - (*stored.offset)[axis];
      Expr& total = totals.try_emplace(*element.swept, stored.in(adjoints_.of(stored.field))).first->second;
      total = total + shifted_along(where(is_in(box), term.cotangent.value(), 0), axis, -behind);
      if (const std::optional<Expr>& condition = outputs_[*element.swept].condition) {
        term.cotangent = {where(shifted_along(is_in(box) && *condition, axis, behind), 0, term.cotangent.value())};
      } else {
        term.box = intersection(box, backward ? with_range(box, axis, box.upper[axis] - behind, box.upper[axis])
                                              : with_range(box, axis, box.lower[axis], box.lower[axis] - behind));
      }
    }
    std::vector<Assignment> stores;
    for (const auto& [number, total] : totals) {
      const Element& stored = elements_[*kernel_.outputs[number].place];
      const Assignment store = store_into(stored.in(adjoints_.of(stored.field)), total);
      stores.push_back(outputs_[number].condition ? when(*outputs_[number].condition, store) : store);
    }
    if (!stores.empty()) statements_.push_back(stage_over({box, {}, Sweep{axis, !backward}}, std::move(stores), ""));
  }

  /// It takes the adjoint that the stored element has when the sweep comes back to each cell.
  Field field_for_visits() {
    FieldOptions options{.dtype = type_of(*kernel_.outputs.front().place)};
    if (domain_.box != run_.plan().grid.whole()) {
      options.shape = domain_.box.shape();
      options.origin = domain_.box.lower;
    }
    return {adjoints_.new_name("adjoint of a visit"), domain_.box.rank(), options};
  }

  /// No tape holds what an element was between two visits.
  bool needs_stored_values() {
    std::vector<Expr> formulas;
    for (const Expr* formula : formulas_in_use()) formulas.push_back(*formula);
    const Field& stored = run_.mirrors()[elements_[*kernel_.outputs.front().place].field];
    return std::ranges::any_of(post_order(formulas), [&](const Expr& part) {
      return part.node().op == Op::load && part.node().as<LoadOf>().field == stored;
    });
  }

  /// Each visit takes the element's adjoint, and leaves that of the value which it has found there.
  void revisit_back() {
    const Output& output = kernel_.outputs.front();
    const auto& [seed, old, condition] = outputs_.front();
    const Element& element = elements_[*output.place];
    const Expr target = element.in(adjoints_.of(element.field));
    const Expr kept = output.adds ? Expr((*visits_)()) : Expr(0);
    const Assignment store = store_into(target, old ? kept + old->value() : kept);
    const auto [axis, backward] = *kernel_.domain.sweep;
    statements_.push_back(stage_over({domain_.box, {}, Sweep{axis, !backward}},
                                     {in_order({(*visits_)() = target, condition ? when(*condition, store) : store})},
                                     ""));
  }

  [[nodiscard]] bool is_stored(int place) const { return body_.fields[body_.places[place].field].written; }

  /// Takes the terms of stencils, whose cells overlap.
  void find_gathers(Gathers& gathers) {
    std::map<Variable, std::vector<const Term*>> by_variable;
    for (const Term& term : terms_) {
      const Element& element = elements_[term.place];
      if (element.is_exact && element.component && element.offset->size() == domain_.box.rank() && body_.rank > 0)
        by_variable[{element.field, *element.component}].push_back(&term);
    }
    std::set<int> taken;
    for (const auto& [variable, terms] : by_variable) {
      const bool is_late = is_stored(terms.front()->place);
      bool overlap = is_late && kernel_.domain.sweep;
      std::vector<StencilTerm> stencil;
      for (const Term* term : terms) {
        const Index& offset = *elements_[term->place].offset;
        overlap = overlap || std::ranges::any_of(stencil, [&](const StencilTerm& other) {
                    return intersects(moved(other.box, other.offset), moved(term->box, offset));
                  });
        stencil.push_back({offset, term->box, term->cotangent});
      }
      if (!overlap) continue;
      gathers.add(variable, stencil, is_late);
      for (const Term* term : terms) taken.insert(term->place);
    }
    std::erase_if(terms_, [&](const Term& term) { return taken.contains(term.place); });
  }

  Scatter scatter_for(const Term& term) {
    Scatter scatter{domain_, elements_[term.place], term.cotangent.value()};
    scatter.element.cells = cells_of(term.place);
    if (points_ != nullptr && follows_point(*points_, term.place))
      return summed_over_cells(run_, *points_, term.place, std::move(scatter));
    return without_collisions(kernel_, term.place, std::move(scatter), adjoints_, statements_);
  }

  std::vector<Assignment> assignments_for(const std::vector<Scatter>& scatters) {
    std::vector<Assignment> assignments;
    for (const auto& [domain, element, term, is_atomic] : scatters) {
      if (element.is_exact && element.component) {
        assignments.push_back(adjoints_.add_to(element, element.cells, term));
        continue;
      }
      adjoints_.cover(variables_of(run_.plan(), element), element.cells, statements_);
      const Expr target = element.in(adjoints_.of(element.field));
      assignments.push_back(is_atomic ? Assignment({AddInto{target, term}}) : store_into(target, target + term));
    }
    return assignments;
  }

  /// The sum over the cells, for use after the adjoints of the outputs have changed.
  Expr computed_now(const Expr& term) {
    if (body_.rank > 0) {
      const CellReduction sum(adjoints_, domain_, 0, Combine::sum, term, f64);
      statements_.push_back(sum.statement());
      return sum.result;
    }
    if (kernel_.outputs.size() == 1 && kernel_.outputs.front().symbol) return term;
    const Symbol value(adjoints_.new_name("adjoint term"), f64);
    statements_.push_back(set_scalar(value, cast(f64, term)));
    return value;
  }

  void add_terms() {
    std::ranges::for_each(symbol_terms_, [&](SymbolTerm& term) { term.value = computed_now(term.value); });
    Gathers gathers(run_, adjoints_);
    find_gathers(gathers);
    gathers.append_temporaries(statements_);

    const auto is_plain = [&](const Output& output) { return !output.place || overwrites(kernel_, output); };
    const bool has_plain_stores = std::ranges::all_of(kernel_.outputs, is_plain);
    std::vector<Scatter> last;
    std::vector<std::vector<Scatter>> passes;
    for (const Term& term : terms_) {
      const Scatter scatter = scatter_for(term);
      const auto fits = [&](const std::vector<Scatter>& pass) {
        return std::ranges::none_of(pass, [&](const Scatter& other) { return may_meet(scatter, other); });
      };
      const bool is_in_own_cells =
          scatter.domain.box == domain_.box && scatter.domain.list == domain_.list && !scatter.is_atomic;
      if (is_in_own_cells && (!is_stored(term.place) || (has_plain_stores && scatter.element.is_exact)) && fits(last)) {
        last.push_back(scatter);
      } else {
        const auto pass = std::ranges::find_if(passes, fits);
        (pass != passes.end() ? *pass : passes.emplace_back()).push_back(scatter);
      }
    }
    gathers.append_sums(false, statements_);
    for (const std::vector<Scatter>& pass : passes) {
      std::vector<Assignment> assignments = assignments_for(pass);
      statements_.push_back(stage_over(pass.front().domain, std::move(assignments), ""));
    }
    replace_outputs(assignments_for(last));
    gathers.append_sums(true, statements_);
  }

  /// It shares its stage with these assignments.
  void replace_outputs(std::vector<Assignment> assignments) {
    Statements after;
    for (std::size_t number = 0; number < outputs_.size(); ++number) {
      const Output& output = kernel_.outputs[number];
      const auto& [seed, old, condition] = outputs_[number];
      if (!output.place || !adjoints_.is_active(elements_[*output.place].field) || kernel_.revisits_cells) continue;
      const Element& element = elements_[*output.place];
      if (overwrites(kernel_, output) && !outputs_[number].stays()) {
        adjoints_.clear({element.field, *element.component}, element.cells);
        if (old) assignments.push_back(adjoints_.add_to(element, cells_of(*output.place), old->value()));
        continue;
      }
      if (!is_replaced(number)) continue;
      if (old) adjoints_.cover(variables_of(run_.plan(), element), element.cells, statements_);
      const Expr target = element.in(adjoints_.of(element.field));
      const Assignment store = store_into(target, !old ? Expr(0) : adds(output) ? target + old->value() : old->value());
      if (output.combine) {
        after.push_back(stage_over({one_layer_of_reduced_axes(*output.place)}, {store}, ""));
      } else {
        assignments.push_back(condition ? when(*condition, store) : store);
      }
    }
    if (!assignments.empty()) statements_.push_back(stage_over(domain_, std::move(assignments), ""));
    append(statements_, after);
  }

  [[nodiscard]] Box one_layer_of_reduced_axes(int place) const {
    Box box = domain_.box;
    for (int axis = 0; axis < box.rank(); ++axis) {
      if ((body_.varies(body_.places[place]) & with_axis(axis)) == 0) box.upper[axis] = box.lower[axis] + 1;
    }
    return box;
  }

  /// A scalar statement may read the symbol that it sets, and the other terms need its adjoint as it was.
  void finish_symbols() {
    const auto is_set = [&](const SymbolTerm& term) {
      return std::ranges::any_of(
          kernel_.outputs, [&](const Output& output) { return output.symbol && output.symbol->same_as(term.symbol); });
    };
    const auto add_where_set_is = [&](bool wanted) {
      for (const SymbolTerm& term : symbol_terms_) {
        if (is_set(term) == wanted) statements_.push_back(adjoints_.add_to(term.symbol, cast(f64, term.value)));
      }
    };
    add_where_set_is(false);
    for (const Output& output : kernel_.outputs) {
      if (output.symbol && !traces_) adjoints_.clear(*output.symbol);
    }
    add_where_set_is(true);
  }

  const FlatKernel& kernel_;
  const Body& body_;
  const ForwardRun& run_;
  Adjoints& adjoints_;
  const PointFormula* points_ = nullptr;
  std::optional<int> traces_;
  Domain domain_;
  std::vector<Element> elements_;
  std::vector<OutputAdjoint> outputs_;
  std::optional<Field> visits_;
  std::vector<Term> terms_;
  std::vector<SymbolTerm> symbol_terms_;
  std::deque<CellReduction> reductions_;  // that the slopes of the kernel's own reductions need
  Statements statements_;
};

}  // namespace

Statements adjoint_of(const FlatKernel& kernel, const ForwardRun& run, Adjoints& adjoints, Tape* tape,
                      TapeStatements& recording) {
  const PointFormula* points = run.point_formula_of(kernel);
  if (points == nullptr) return KernelAdjoint(kernel, run, adjoints).run(adjoints.active_in(kernel), tape, recording);
  KernelAdjoint weighted(points->kernel, run, adjoints);
  const int stored = kernel.elements[*kernel.outputs.front().place].field;
  weighted.weigh_by(*points, points->samples ? std::optional(stored) : std::nullopt);
  Statements statements = weighted.run(adjoints.active_in(points->kernel), tape, recording);
  // All that is left of a sample is that it overwrites its traces.
  if (points->samples)
    append(statements,
           KernelAdjoint(kernel, run, adjoints).run(std::vector<bool>(kernel.formulas.size()), tape, recording));
  return statements;
}

}  // namespace weft::detail::adjoint
