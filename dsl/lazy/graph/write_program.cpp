#include "weft/dsl/lazy/graph/write_program.hpp"

#include <algorithm>
#include <deque>

#include "weft/dsl/assignments.hpp"
#include "weft/dsl/functions.hpp"
#include "weft/dsl/lazy/graph/call_statement.hpp"
#include "weft/dsl/lazy/graph/choose_stored.hpp"
#include "weft/dsl/lazy/graph/formula_writer.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/dsl/statements.hpp"
#include "weft/ir/access/box_set.hpp"
#include "weft/ir/formula/assignment_node.hpp"
#include "weft/sim/simulation.hpp"

namespace weft::detail::graph {
namespace {

/// Each box costs a kernel, which only many cells pay for.
constexpr std::int64_t fewest_narrowed_cells = 4096;
constexpr std::int64_t smallest_narrowed_share = 16;
constexpr std::size_t most_narrowed_boxes = 16;

class ProgramWriter {
 public:
  ProgramWriter(const Graph& graph, const std::vector<std::string>& propagated, std::optional<void*> stream)
      : graph_(graph), handles_(graph, choose_stored(graph)), propagated_(propagated), stream_(stream) {}

  WrittenProgram run() {
    for (int id = 0; id < graph_.size(); ++id) {
      const Vertex& node = graph_[id];
      if (node.as<Bounded>() != nullptr) check(id);
      if (node.as<KernelCall>() != nullptr) {
        std::ranges::move(call_statements(graph_, id, handles_, stream_), std::back_inserter(statements_));
      } else if (handles_.is_stored(id) && node.as<Given>() == nullptr && node.as<KernelResult>() == nullptr) {
        for (const Job& job : storing_jobs(graph_, id)) job.kind == Job::Kind::reduce ? reduce(job) : store(job);
      }
    }
    // Last, so that kernels need not wait for the host. Meanwhile a subscript that is out of range is clamped, so
    // the kernels need no checks of their own.
    statements_.insert(statements_.end(), verdicts_.begin(), verdicts_.end());
    return {Program(std::move(statements_), {.math = Math::Strict, .checked = false}), handles_.fields(),
            handles_.symbols(), std::move(checked_ahead_)};
  }

 private:
  /// The job's formulas in boxes that cover its cells: large ones in which they are simple, and the rims.
  std::vector<Formulas> cover(const Job& job) {
    const std::int64_t fewest = std::max(fewest_narrowed_cells, job.cells.cells() / smallest_narrowed_share);
    std::vector<Formulas> parts;
    for (std::deque pending{job.cells}; !pending.empty(); pending.pop_front()) {
      const Box cells = pending.front();
      const bool may_narrow = cells.cells() >= fewest && parts.size() < most_narrowed_boxes;
      parts.push_back(write_formulas(graph_, handles_, job, cells, may_narrow));
      std::ranges::copy(without(cells, parts.back().cells), std::back_inserter(pending));
    }
    return parts;
  }

  void add_stage(std::vector<Assignment> assignments, const Formulas& formulas, const std::string& name) {
    for (Assignment& assignment : assignments) {
      AssignmentNode labelled = assignment.node();
      for (const Tag& tag : formulas.tags) {
        if (std::ranges::count(propagated_, tag.kind) > 0) labelled.tags.insert(tag);
      }
      labelled.gathered = labelled.tags;
      assignment = Assignment(std::move(labelled));
    }
    // Several stores write pieces of one field that do not overlap.
    const bool several = assignments.size() > 1 && std::holds_alternative<Assign>(assignments[0].node().action);
    StageOptions options{.name = name, .box = formulas.cells, .assume_independent = several};
    // A store gives its kernel all its axes, but the formulas of a reduction may not use the last.
    if (!std::holds_alternative<Assign>(assignments[0].node().action))
      name_last_axis(assignments, formulas.cells.rank());
    statements_.push_back(stage(std::move(assignments), std::move(options)));
  }

  void name_last_axis(std::vector<Assignment>& assignments, int rank) {
    if (rank > 0) assignments.push_back(let(Symbol(handles_.unused_name("axis")), coord(rank - 1)));
  }

  void store(const Job& job) {
    const Field& field = handles_.field(job.node);
    for (const Formulas& part : cover(job)) {
      std::vector<Assignment> stores;
      stores.reserve(job.roots.size());
      for (std::size_t k = 0; k < job.roots.size(); ++k) stores.push_back(field(job.roots[k].offset) = part.values[k]);
      add_stage(std::move(stores), part, field.name());
    }
  }

  /// Reduces each root in each box into a symbol, and returns each root's result over all boxes.
  std::vector<Expr> reduce_roots(const Job& job, const std::vector<Combine>& combines, DType type,
                                 const std::string& name) {
    std::vector<Expr> results(job.roots.size());
    bool is_first = true;
    for (const Formulas& part : cover(job)) {
      std::vector<Assignment> reductions;
      for (std::size_t k = 0; k < results.size(); ++k) {
        const Symbol share(handles_.unused_name("share"), type);
        reductions.emplace_back(AssignmentNode{ReduceToSymbol{combines[k], share, part.values[k]}});
        results[k] = is_first ? Expr(share) : make_expr(op_of(combines[k]), {results[k], share});
      }
      is_first = false;
      add_stage(std::move(reductions), part, name);
    }
    return results;
  }

  void reduce(const Job& job) {
    const Vertex& node = graph_[job.node];
    const Field& field = handles_.field(job.node);
    const std::vector<Expr> results =
        reduce_roots(job, std::vector(job.roots.size(), node.as<Contract>()->combine), node.dtype, field.name());
    Expr position = 0;
    for (int axis = node.rank() - 1; axis >= 0; --axis) position = position * node.shape[axis] + coord(axis);
    Expr value = results[0];
    for (std::size_t k = 1; k < results.size(); ++k) value = where(position == k, results[k], value);
    add_stage({field() = with_tags_of(node, value)},
              {.cells = {Index::filled(node.rank(), 0), node.shape}, .tags = node.tags}, field.name());
  }

  void check(int id) {
    if (is_checked_ahead(graph_, id)) {
      checked_ahead_.push_back(id);
      return;
    }
    const Vertex& node = graph_[id];
    const DType type = graph_[node.operands[0]].dtype;
    Job job = checking_job(graph_, id);
    job.roots.push_back(job.roots[0]);
    const std::vector<Expr> ends = reduce_roots(job, {Combine::min, Combine::max}, type, "range");
    const Symbol lowest(handles_.unused_name("lowest"), type);
    const Symbol highest(handles_.unused_name("highest"), type);
    const auto verdict = [=, bounds = *node.as<Bounded>(), wanted = node.dtype](Simulation& simulation) {
      check_range(bounds, wanted, simulation.scalar(lowest), simulation.scalar(highest));
    };
    verdicts_.insert(verdicts_.end(),
                     {set_scalar(lowest, ends[0]), set_scalar(highest, ends[1]), call("range", verdict, {})});
  }

  const Graph& graph_;
  Handles handles_;
  const std::vector<std::string>& propagated_;
  std::optional<void*> stream_;
  std::vector<Statement> statements_;
  std::vector<Statement> verdicts_;
  std::vector<int> checked_ahead_;
};

}  // namespace

WrittenProgram write_program(const Graph& graph, const std::vector<std::string>& propagated,
                             std::optional<void*> stream) {
  return ProgramWriter(graph, propagated, stream).run();
}

}  // namespace weft::detail::graph
