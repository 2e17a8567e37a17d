#include "weft/dsl/lazy/graph/write_program.hpp"

#include <algorithm>

#include "weft/dsl/assignments.hpp"
#include "weft/dsl/functions.hpp"
#include "weft/dsl/lazy/graph/call_statement.hpp"
#include "weft/dsl/lazy/graph/elements.hpp"
#include "weft/dsl/lazy/graph/formulas.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/dsl/statements.hpp"
#include "weft/ir/access/boxes.hpp"
#include "weft/ir/formula/assignment_node.hpp"
#include "weft/plan/optimize/simplify_subscripts.hpp"
#include "weft/sim/simulation.hpp"

namespace weft::detail::graph {
namespace {

Box box_of(const Index& shape) { return {Index::filled(shape.size(), 0), shape}; }

class ProgramWriter {
 public:
  ProgramWriter(const Graph& graph, const std::vector<Storage>& storage, const std::vector<std::string>& propagated,
                std::optional<void*> stream)
      : graph_(graph), formulas_(graph, storage), propagated_(propagated), stream_(stream), evaluated_(graph.size()) {}

  WrittenProgram run() {
    for (int id = 0; id < graph_.size(); ++id) {
      const Vertex& node = graph_[id];
      note_tags(id);
      if (node.as<Bounded>() != nullptr) check(id);
      if (node.as<KernelCall>() != nullptr) {
        std::ranges::move(call_statements(graph_, id, formulas_, stream_), std::back_inserter(statements_));
      } else if (is_stored(id) && node.as<Given>() == nullptr && node.as<KernelResult>() == nullptr) {
        store(id);
      }
    }
    // Last, so that kernels need not wait for the host. Meanwhile a subscript that is out of range is clamped, so
    // the kernels need no checks of their own.
    statements_.insert(statements_.end(), verdicts_.begin(), verdicts_.end());
    return {Program(std::move(statements_), {.math = Math::Strict, .checked = false}), formulas_.fields(),
            formulas_.symbols(), std::move(checked_ahead_)};
  }

 private:
  [[nodiscard]] bool is_stored(int id) const { return formulas_.storage(id) != Storage::none; }

  void note_tags(int id) {
    for (const Tag& tag : graph_[id].tags) {
      if (std::ranges::count(propagated_, tag.kind) > 0) evaluated_[id].insert(tag);
    }
    for (const int operand : graph_[id].operands) {
      if (!is_stored(operand)) evaluated_[id].insert(evaluated_[operand].begin(), evaluated_[operand].end());
    }
  }

  void add_stage(int id, std::vector<Assignment> assignments, const Box& cells, StageOptions options) {
    assignments = simplify_subscripts(assignments, cells).assignments;
    for (Assignment& assignment : assignments) {
      AssignmentNode labelled = assignment.node();
      labelled.gathered = labelled.tags = evaluated_[id];
      assignment = Assignment(std::move(labelled));
    }
    statements_.push_back(stage(std::move(assignments), std::move(options)));
  }

  void store(int id) {
    const Vertex& node = graph_[id];
    const Field& field = formulas_.field(id);
    if (node.as<Assemble>() != nullptr && node.as<Assemble>()->disjoint) {
      store_pieces(id);
      return;
    }
    const bool spreads = formulas_.storage(id) == Storage::required && spreads_its_terms(node);
    add_stage(id, {field() = spreads ? spread_sum(id) : formulas_.formula(id)}, box_of(node.shape),
              {.name = field.name()});
  }

  /// Pieces of one shape are computed together, so that they share their work.
  void store_pieces(int id) {
    const Vertex& node = graph_[id];
    const Field& field = formulas_.field(id);
    const std::vector<Piece>& pieces = node.as<Assemble>()->pieces;
    for (std::size_t next = 0; next < pieces.size();) {
      const Index& shape = graph_[node.operands[next]].shape;
      const Box cells = moved(box_of(shape), pieces[next].starts);
      Site site = cell_site(node.rank());
      for (int axis = 0; axis < node.rank(); ++axis) site[axis] = site[axis] - cells.lower[axis];
      std::vector<Assignment> stores;
      for (; next < pieces.size() && graph_[node.operands[next]].shape == shape && std::ssize(stores) < most_roots;
           ++next) {
        Index offset = pieces[next].starts;
        for (int axis = 0; axis < node.rank(); ++axis) offset[axis] -= cells.lower[axis];
        stores.push_back(field(offset) = with_tags_of(node, formulas_.element(node.operands[next], site)));
      }
      add_stage(id, stores, cells, {.name = field.name(), .box = cells, .assume_independent = stores.size() > 1});
    }
  }

  /// Reduces each value over the cells, and returns the symbols that hold the results.
  std::vector<Symbol> reduce(int id, const std::vector<std::pair<Combine, Expr>>& values, DType type,
                             const Index& shape, const std::string& name) {
    std::vector<Symbol> results;
    std::vector<Assignment> reductions;
    for (const auto& [combine, value] : values) {
      results.emplace_back(formulas_.unused_name("share"), type);
      reductions.emplace_back(AssignmentNode{ReduceToSymbol{combine, results.back(), value}});
    }
    // A store gives its kernel all its axes, but the formulas of a reduction may not use the last.
    if (!shape.empty()) reductions.push_back(let(Symbol(formulas_.unused_name("axis")), coord(shape.size() - 1)));
    add_stage(id, std::move(reductions), box_of(shape), {.name = name, .box = box_of(shape)});
    return results;
  }

  /// The cells are the terms of a Contract, and there is a reduction for each of its elements.
  Expr spread_sum(int id) {
    const Vertex& node = graph_[id];
    const Contract& contract = *node.as<Contract>();
    std::vector<std::pair<Combine, Expr>> terms;
    for (std::int64_t position = 0; position < node.shape.product(); ++position) {
      const Index element = element_at(node.shape, position);
      Site site(element.begin(), element.end());
      std::ranges::copy(cell_site(contract.lengths.size()), std::back_inserter(site));
      terms.emplace_back(contract.combine, with_tags_of(node, formulas_.term(node, site)));
    }
    const std::vector<Symbol> results = reduce(id, terms, node.dtype, contract.lengths, formulas_.field(id).name());
    std::erase_if(evaluated_[id], [&](const Tag& tag) { return !node.tags.contains(tag); });
    Expr position = 0;
    for (int axis = node.rank() - 1; axis >= 0; --axis) position = position * node.shape[axis] + coord(axis);
    Expr value = results[0];
    for (std::size_t k = 1; k < results.size(); ++k) value = where(position == k, results[k], value);
    return with_tags_of(node, value);
  }

  void check(int id) {
    if (is_checked_ahead(graph_, id)) {
      checked_ahead_.push_back(id);
      return;
    }
    const Vertex& node = graph_[id];
    const Expr value = formulas_.element(node.operands[0], cell_site(node.rank()));
    const std::vector<Symbol> ends =
        reduce(id, {{Combine::min, value}, {Combine::max, value}}, graph_[node.operands[0]].dtype, node.shape, "range");
    const auto verdict = [=, bounds = *node.as<Bounded>(), wanted = node.dtype](Simulation& simulation) {
      check_range(bounds, wanted, simulation.scalar(ends[0]), simulation.scalar(ends[1]));
    };
    verdicts_.push_back(call("range", verdict, {}));
  }

  const Graph& graph_;
  Formulas formulas_;
  const std::vector<std::string>& propagated_;
  std::optional<void*> stream_;
  std::vector<TagSet> evaluated_;  // for each node, the tags to propagate from it and from those in its formula
  std::vector<Statement> statements_;
  std::vector<Statement> verdicts_;
  std::vector<int> checked_ahead_;
};

}  // namespace

WrittenProgram write_program(const Graph& graph, const std::vector<Storage>& storage,
                             const std::vector<std::string>& propagated, std::optional<void*> stream) {
  return ProgramWriter(graph, storage, propagated, stream).run();
}

}  // namespace weft::detail::graph
