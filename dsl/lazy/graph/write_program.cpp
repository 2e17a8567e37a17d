#include "weft/dsl/lazy/graph/write_program.hpp"

#include <algorithm>

#include "weft/dsl/assignments.hpp"
#include "weft/dsl/functions.hpp"
#include "weft/dsl/lazy/graph/boundary_statements.hpp"
#include "weft/dsl/lazy/graph/call_statement.hpp"
#include "weft/dsl/lazy/graph/elements.hpp"
#include "weft/dsl/lazy/graph/formulas.hpp"
#include "weft/dsl/lazy/graph/node_stages.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/dsl/statements.hpp"
#include "weft/ir/formula/assignment_node.hpp"
#include "weft/plan/optimize/simplify_subscripts.hpp"
#include "weft/sim/simulation.hpp"

namespace weft::detail::graph {
namespace {

class ProgramWriter {
 public:
  ProgramWriter(const LoweredGraph& lowered, const std::vector<std::string>& propagated, std::optional<void*> stream)
      : graph_(lowered.graph),
        lowered_(lowered),
        formulas_(lowered),
        boundaries_(lowered),
        propagated_(propagated),
        stream_(stream),
        evaluated_(graph_.size()) {
    for (int id = 0; id < graph_.size(); ++id) {
      if (lowered.homes[id] != id) written_.overwritten.insert(lowered.homes[id]);
    }
  }

  WrittenProgram run() {
    for (int id = 0; id < graph_.size(); ++id) {
      const Vertex& node = graph_[id];
      note_tags(id);
      append(boundaries_.take_due(id));
      if (node.as<Bounded>() != nullptr) check(id);
      if (node.as<KernelCall>() != nullptr) {
        append(call_statements(graph_, id, formulas_, stream_));
      } else if (is_stored(id) && node.as<Given>() == nullptr && node.as<KernelResult>() == nullptr) {
        store(id);
      }
      if (lowered_.stage_ends[id] == id) end_stage(node.shape);
      boundaries_.note_done(id, formulas_);
    }
    append(boundaries_.take_due(graph_.size()));
    // Last, so that kernels need not wait for the host. Meanwhile a subscript that is out of range is clamped, so
    // the kernels need no checks of their own.
    append(verdicts_);
    carry_numbers();
    carry_arrays();
    written_.program = Program(std::move(statements_), {.math = Math::Strict, .checked = false});
    written_.opening = Program(std::move(opening_));
    written_.fields = formulas_.fields();
    written_.symbols = formulas_.symbols();
    return std::move(written_);
  }

 private:
  [[nodiscard]] bool is_stored(int id) const { return formulas_.storage(id) != Storage::none; }

  void append(const std::vector<Statement>& more) { statements_.insert(statements_.end(), more.begin(), more.end()); }

  void note_tags(int id) {
    for (const Tag& tag : graph_[id].tags) {
      if (std::ranges::count(propagated_, tag.kind) > 0) evaluated_[id].insert(tag);
    }
    for (const int operand : graph_[id].operands) {
      if (!is_stored(operand)) evaluated_[id].insert(evaluated_[operand].begin(), evaluated_[operand].end());
    }
  }

  [[nodiscard]] Assignment labelled(int id, const Assignment& assignment) const {
    AssignmentNode node = assignment.node();
    node.gathered = node.tags = evaluated_[id];
    return Assignment(std::move(node));
  }

  void add_stage(const std::vector<Assignment>& assignments, const Box& cells, StageOptions options) {
    statements_.push_back(stage(simplify_subscripts(assignments, cells).assignments, std::move(options)));
  }

  void add_stage(int id, std::vector<Assignment> assignments, const Box& cells, StageOptions options) {
    for (Assignment& assignment : assignments) assignment = labelled(id, assignment);
    add_stage(assignments, cells, std::move(options));
  }

  void end_stage(const Index& shape) {
    if (!stores_.empty()) add_stage(std::exchange(stores_, {}), cells_of(shape), {.name = stage_name_});
  }

  /// Whether a loop replaces only a region of this state. Both its arrays then keep the other cells from the start.
  [[nodiscard]] bool keeps_rim(int id) const {
    const auto* assemble = graph_[id].as<Assemble>();
    if (assemble == nullptr || !assemble->in_regions) return false;
    const int state = graph_[id].operands[0];
    return std::ranges::count(graph_.carried, Carry{id, state}) > 0 && !written_.overwritten.contains(state) &&
           std::ranges::count(graph_.carried, state, &Carry::from) == 0;
  }

  void store(int id) {
    const Vertex& node = graph_[id];
    if (formulas_.storage(id) == Storage::symbol) {
      spread(id, {formulas_.symbol(id)}, formulas_.symbol(id).name());
      return;
    }
    const Field& field = formulas_.field(id);
    if (formulas_.storage(id) == Storage::required && spreads_its_terms(node)) {
      add_stage(id, {field() = spread_sums(id)}, cells_of(node.shape), {.name = field.name()});
      return;
    }
    std::vector<NodeStage> stages = node_stages(graph_, id, formulas_);
    if (stages.empty()) {
      // The earlier ones may read what this overwrites.
      if (lowered_.homes[id] != id) end_stage(node.shape);
      stores_.push_back(labelled(id, field() = formulas_.formula(id)));
      stage_name_ = stores_.size() == 1 ? field.name() : "";
    }
    for (auto& [assignments, options] : stages) {
      options.name = field.name();
      add_stage(id, std::move(assignments), *options.box, options);
      if (&options == &stages.back().options || !keeps_rim(id)) continue;
      opening_.push_back(statements_.back());
      statements_.pop_back();
    }
  }

  std::vector<Symbol> new_symbols(std::int64_t count, DType type) {
    std::vector<Symbol> symbols;
    while (std::ssize(symbols) < count) symbols.emplace_back(formulas_.unused_name("share"), type);
    return symbols;
  }

  void reduce(int id, const std::vector<ReduceToSymbol>& values, const Index& shape, const std::string& name) {
    std::vector<Assignment> reductions;
    reductions.reserve(values.size() + 1);
    for (const ReduceToSymbol& value : values) reductions.emplace_back(AssignmentNode{value});
    // A store gives its kernel all its axes, but the formulas of a reduction may not use the last.
    if (!shape.empty()) reductions.push_back(let(Symbol(formulas_.unused_name("axis")), coord(shape.size() - 1)));
    add_stage(id, std::move(reductions), cells_of(shape), {.name = name, .box = cells_of(shape)});
  }

  /// The cells are the terms of a Contract, and there is a reduction for each of its elements.
  void spread(int id, const std::vector<Symbol>& results, const std::string& name) {
    const Vertex& node = graph_[id];
    const Contract& contract = *node.as<Contract>();
    std::vector<ReduceToSymbol> terms;
    for (std::int64_t position = 0; position < node.shape.product(); ++position) {
      const Index element = element_at(node.shape, position);
      Site site(element.begin(), element.end());
      std::ranges::copy(cell_site(contract.lengths.size()), std::back_inserter(site));
      terms.push_back({contract.combine, results[position], with_tags_of(node, formulas_.term(node, site))});
    }
    reduce(id, terms, contract.lengths, name);
  }

  Expr spread_sums(int id) {
    const Vertex& node = graph_[id];
    const std::vector<Symbol> results = new_symbols(node.shape.product(), node.dtype);
    spread(id, results, formulas_.field(id).name());
    std::erase_if(evaluated_[id], [&](const Tag& tag) { return !node.tags.contains(tag); });
    Expr position = 0;
    for (int axis = node.rank() - 1; axis >= 0; --axis) position = position * node.shape[axis] + coord(axis);
    Expr value = results[0];
    for (std::size_t k = 1; k < results.size(); ++k) value = where(position == k, results[k], value);
    return with_tags_of(node, value);
  }

  /// All are computed before any is changed.
  void carry_numbers() {
    const auto value_of = [&](int id) { return simplify_subscripts(formulas_.element(id, {}), Box{}); };
    if (graph_.condition) {
      written_.is_over.emplace(formulas_.unused_name("is over"), boolean);
      statements_.push_back(set_scalar(*written_.is_over, !value_of(*graph_.condition)));
    }
    std::vector<Statement> changes;
    for (const auto& [from, to] : graph_.carried) {
      if (graph_[to].as<Number>() == nullptr || from == to) continue;
      const Symbol& symbol = formulas_.symbol(to);
      const Symbol next(formulas_.unused_name("next " + symbol.name()), symbol.dtype());
      statements_.push_back(set_scalar(next, value_of(from)));
      changes.push_back(set_scalar(symbol, next));
    }
    append(changes);
  }

  void carry_arrays() {
    std::vector<std::pair<Field, Field>> moves;
    for (const auto& [from, to] : graph_.carried) {
      if (graph_[to].as<Given>() == nullptr || formulas_.shares_field(from, to)) continue;
      moves.emplace_back(formulas_.field(from), formulas_.field(to));
      written_.overwritten.insert(to);
    }
    for (auto move = moves.begin(); move != moves.end(); ++move) {
      const auto& [from, to] = *move;
      if (from == to) continue;
      statements_.push_back(swap_buffers(to, from));
      const auto displaced = std::ranges::find(move + 1, moves.end(), to, &std::pair<Field, Field>::first);
      if (displaced != moves.end()) displaced->first = from;
    }
  }

  void check(int id) {
    if (is_checked_ahead(graph_, id)) {
      written_.checked_ahead.push_back(id);
      return;
    }
    const Vertex& node = graph_[id];
    const Expr value = formulas_.element(node.operands[0], cell_site(node.rank()));
    const std::vector<Symbol> ends = new_symbols(2, graph_[node.operands[0]].dtype);
    reduce(id, {{Combine::min, ends[0], value}, {Combine::max, ends[1], value}}, node.shape, "range");
    const auto verdict = [=, bounds = *node.as<Bounded>(), wanted = node.dtype](Simulation& simulation) {
      check_range(bounds, wanted, simulation.scalar(ends[0]), simulation.scalar(ends[1]));
    };
    verdicts_.push_back(call("range", verdict, {}));
  }

  const Graph& graph_;
  const LoweredGraph& lowered_;
  Formulas formulas_;
  BoundaryWriter boundaries_;
  const std::vector<std::string>& propagated_;
  std::optional<void*> stream_;
  std::vector<TagSet> evaluated_;  // for each node, the tags to propagate from it and from those in its formula
  std::vector<Statement> opening_;
  std::vector<Statement> statements_;
  std::vector<Assignment> stores_;  // of the stage that is being gathered
  std::string stage_name_;
  std::vector<Statement> verdicts_;
  WrittenProgram written_{};
};

}  // namespace

WrittenProgram write_program(const LoweredGraph& lowered, const std::vector<std::string>& propagated,
                             std::optional<void*> stream) {
  return ProgramWriter(lowered, propagated, stream).run();
}

}  // namespace weft::detail::graph
