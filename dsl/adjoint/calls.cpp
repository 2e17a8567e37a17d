#include "weft/dsl/adjoint/calls.hpp"

#include <algorithm>
#include <set>

#include "weft/dsl/adjoint/flat_body.hpp"
#include "weft/dsl/adjoint/states.hpp"
#include "weft/dsl/statements.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/sim/engine/engine.hpp"

namespace weft::detail::adjoint {
namespace {

std::set<int> declared_fields(const CallTask& task, const ForwardRun& run) {
  std::set<int> fields(task.reads.begin(), task.reads.end());
  fields.insert(task.writes.begin(), task.writes.end());
  for (const int field : fields) {
    if (const FieldPlan& entry = run.plan().fields[field]; entry.is_temporary()) {
      fail("cannot differentiate the call ", quote(task.call.name), ", which uses the temporary ",
           quote(entry.field.name()), "; declare that as a plain Field");
    }
  }
  return fields;
}

void copy_symbols(const ForwardRun& run, Simulation& to, Simulation& from) {
  for (const SymbolPlan& entry : run.plan().symbols)
    engine_of(to).symbols().slot(entry.symbol).value = engine_of(from).symbols().find(entry.symbol);
}

class ReverseCall final : public AdjointCall {
 public:
  ReverseCall(const CallTask& task, const ForwardRun& run, const Adjoints& adjoints, Simulation& reverse,
              std::int64_t step)
      : task_(task), run_(run), adjoints_(adjoints), reverse_(reverse), step_(step) {}

  [[nodiscard]] Array value(const Field& field) const override {
    const std::optional<int> number = run_.plan().find(field);
    if (!number || std::ranges::count(task_.reads, *number) == 0) refuse("the value", field.name(), "its '.reads'");
    return reverse_.array(run_.mirrors()[*number]);
  }

  [[nodiscard]] double value(const Symbol& symbol) const override { return reverse_.get<double>(symbol); }

  [[nodiscard]] Array adjoint(const Field& field) override {
    const std::optional<int> number = run_.plan().find(field);
    if (!number || !declared_fields(task_, run_).contains(*number) || !adjoints_.is_active(*number))
      refuse("the adjoint", field.name(), "the fields of floats that it declares");
    return reverse_.array(adjoints_.of(*number));
  }

  [[nodiscard]] double adjoint(const Symbol& symbol) const override { return reverse_.get<double>(adjoint_of(symbol)); }
  void set_adjoint(const Symbol& symbol, double value) override { reverse_.set(adjoint_of(symbol), value); }
  [[nodiscard]] std::int64_t step() const override { return step_; }

 private:
  [[noreturn]] void refuse(const char* what, const std::string& name, const char* among) const {
    fail("the adjoint of the call ", quote(task_.call.name), " asks for ", what, " of ", quote(name),
         ", which is not among ", among);
  }

  [[nodiscard]] const Symbol& adjoint_of(const Symbol& symbol) const {
    if (!adjoints_.is_active(symbol)) refuse("the adjoint", symbol.name(), "the Program's symbols of a float type");
    return adjoints_.of(symbol);
  }

  const CallTask& task_;
  const ForwardRun& run_;
  const Adjoints& adjoints_;
  Simulation& reverse_;
  std::int64_t step_;
};

}  // namespace

Statement repeated_call(const CallTask& task, const ForwardRun& run, Simulation& simulation) {
  std::set<int> fields = declared_fields(task, run);
  std::erase_if(fields, [&](int field) { return run.is_given(field); });
  CallEffects effects;
  for (const int field : fields)
    (std::ranges::count(task.writes, field) > 0 ? effects.writes : effects.reads).push_back(run.mirrors()[field]);
  effects.reads.insert(effects.reads.end(), effects.writes.begin(), effects.writes.end());
  const auto repeat = [&task, &run, &simulation, fields](Simulation& recording) {
    const auto theirs = [&](int field) { return *array_in(simulation, run.plan().fields[field].field); };
    const auto own = [&](int field) { return *array_in(recording, run.mirrors()[field]); };
    for (const int field : fields) {
      transfer(theirs(field), own(field));
      if (storage_of(theirs(field).array).is_from_view()) theirs(field).array.flush();
      trust_ghosts(simulation, theirs(field).field);
    }
    copy_symbols(run, simulation, recording);
    engine_of(simulation).symbols().set_step(recording.step());
    task.call.function(simulation);
    for (const int field : fields) {
      if (std::ranges::count(task.writes, field) > 0) transfer(own(field), theirs(field));
    }
    copy_symbols(run, recording, simulation);
  };
  return call(task.call.name, repeat, effects);
}

Statements adjoint_of(const CallTask& task, const std::function<void(AdjointCall&)>& function, const ForwardRun& run,
                      Adjoints& adjoints, Tape& tape, const Symbol& last_step, Statements& recording) {
  const Plan& plan = run.plan();
  Statements statements;
  CallEffects effects;
  for (const int field : task.reads) {
    const Field& mirror = effects.reads.emplace_back(run.mirrors()[field]);
    const Box cells = extent_of(plan.fields[field]);
    for (int component = 0; component < plan.fields[field].components(); ++component) {
      const Expr own = own_element(mirror, component);
      const Element element{field, own.node().operands, Index::filled(mirror.rank(), 0), component, cells};
      if (!run.changes(element)) continue;
      const Expr value = tape.saved(element, cells, recording);
      statements.push_back(stage_over(domain_in(mirror, cells), {store_into(own, value)}, ""));
    }
  }
  for (const int field : declared_fields(task, run)) {
    if (!adjoints.is_active(field)) continue;
    effects.writes.push_back(adjoints.of(field));
    adjoints.cover(variables_of(plan, field), run.variable_cells(field), statements);
  }
  for (const SymbolPlan& entry : plan.symbols) {
    const Expr value = tape.saved(entry.symbol, loaded_type(entry.dtype), recording, statements);
    statements.push_back(set_scalar(entry.symbol, value));
    if (adjoints.is_active(entry.symbol) && !adjoints.current(entry.symbol))
      statements.push_back(adjoints.add_to(entry.symbol, 0));
  }
  const auto turn = [&task, &run, &adjoints, function, last_step](Simulation& reverse) {
    ReverseCall context(task, run, adjoints, reverse, reverse.get<std::int64_t>(last_step) - reverse.step());
    function(context);
  };
  statements.push_back(call("adjoint of " + task.call.name, turn, effects));
  return statements;
}

}  // namespace weft::detail::adjoint
