#include "weft/sim/simulation.hpp"

#include <algorithm>

#include "weft/ir/call/check_call.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/plan/plan_cost.hpp"
#include "weft/sim/engine/engine.hpp"
#include "weft/sim/engine/ranks.hpp"

namespace weft {
namespace {

using detail::fail;
using detail::quote;

detail::Engine& engine_of(const std::unique_ptr<detail::Engine>& engine) {
  if (!engine) fail("this 'Simulation' has been moved from");
  return *engine;
}

/// A symbol that the Program does not use may still be set for `fill` or `apply`, unless it looks like a mix-up.
std::optional<DType> type_in(const detail::Plan& plan, const Symbol& symbol) {
  bool has_namesake = false;
  for (const detail::SymbolPlan& entry : plan.symbols) {
    if (entry.symbol.same_as(symbol)) return entry.dtype;
    has_namesake = has_namesake || entry.symbol.name() == symbol.name();
  }
  if (has_namesake) {
    fail("this Simulation has no symbol ", quote(symbol.name()),
         ", but another of that name; pass the handle that its Program uses");
  }
  return symbol.dtype();
}

}  // namespace

detail::Engine& detail::engine_of(Simulation& simulation) { return weft::engine_of(simulation.engine_); }

Simulation::Simulation(const Program& program, const Grid& grid, const SimulationOptions& options) {
  detail::together(grid, [&] {
    detail::check_ranks_are_at(grid, "a Simulation's constructor");
    engine_ = std::make_unique<detail::Engine>(program, grid, options);
  });
}

Simulation::Simulation(Simulation&& other) noexcept = default;
Simulation& Simulation::operator=(Simulation&& other) noexcept = default;
Simulation::~Simulation() = default;

void Simulation::run(std::int64_t steps, const RunOptions& options) {
  detail::together(grid(), [&] {
    engine_of(engine_).run(*this, steps, options);
    detail::check_ranks_are_at(grid(), "the end of 'run'");
  });
}

void Simulation::prepare(const RunOptions& options) {
  detail::together(grid(), [&] { engine_of(engine_).prepare(options); });
}

void Simulation::synchronize() { engine_of(engine_).synchronize(); }

void Simulation::apply(const Program& statements) {
  detail::together(grid(), [&] { engine_of(engine_).apply(*this, statements); });
}

RunProfile Simulation::profile(std::int64_t steps) { return profile(steps, detail::only_tag_kind(plan())); }

RunProfile Simulation::profile(std::int64_t steps, const std::string& kind) {
  RunProfile profile{CostReport(kind), {}};
  detail::together(grid(), [&] { profile = engine_of(engine_).profile(*this, steps, kind); });
  return profile;
}

void Simulation::fill(const FieldPart& target, const Expr& value, Region region) {
  detail::together(grid(), [&] { engine_of(engine_).fill(*this, target, value, region); });
}

void Simulation::set(const Symbol& symbol, Scalar value) {
  const std::optional<DType> type = type_in(plan(), symbol);
  const Scalar typed = type ? detail::symbol_value(symbol, *type, value) : value;
  // An untyped symbol may be f32 in one nested Program and f64 in another.
  engine_of(engine_).set(symbol, symbol.dtype() ? typed : value);
}

void Simulation::set(const Points& points, const Positions& positions) {
  detail::together(grid(), [&] { engine_of(engine_).set(points, positions); });
}

Scalar Simulation::scalar(const Symbol& symbol) const {
  const std::optional<DType> type = type_in(plan(), symbol);
  const std::optional<Scalar> value = engine_of(engine_).symbols().find(symbol);
  if (!value) detail::refuse_unset(symbol);
  return value->cast(type.value_or(value->dtype()));
}

Scalar Simulation::fitted(const Symbol& symbol, DType type) const {
  const Scalar value = scalar(symbol);
  const std::optional<Scalar> result = value.fitted(type);
  if (!result)
    fail("symbol ", quote(symbol.name()), " is ", value, ", which ", type, " cannot hold; get it as ", value.dtype());
  return *result;
}

double Simulation::sum(const Expr& value) { return engine_of(engine_).reduce(*this, detail::Combine::sum, value); }
double Simulation::min(const Expr& value) { return engine_of(engine_).reduce(*this, detail::Combine::min, value); }
double Simulation::max(const Expr& value) { return engine_of(engine_).reduce(*this, detail::Combine::max, value); }

Index Simulation::argmin(const Expr& value) {
  return engine_of(engine_).extreme_cell(*this, detail::Combine::min, value);
}
Index Simulation::argmax(const Expr& value) {
  return engine_of(engine_).extreme_cell(*this, detail::Combine::max, value);
}

Array Simulation::array(const Field& field) { return engine_of(engine_).array(field); }
void Simulation::bind(const Field& field, const Array& array) { engine_of(engine_).bind(field, array); }
void Simulation::release(const Field& field) { engine_of(engine_).release(field); }

std::int64_t Simulation::step() const { return engine_of(engine_).symbols().step(); }

void Simulation::set_step(std::int64_t step) { engine_of(engine_).set_step(step); }

std::vector<Field> Simulation::fields() const {
  std::vector<Field> result;
  for (const detail::FieldPlan& field : plan().fields) {
    if (!field.is_temporary() && !field.contents) result.push_back(field.field);
  }
  return result;
}

std::vector<Symbol> Simulation::symbols() const {
  std::vector<Symbol> result;
  std::ranges::transform(plan().symbols, std::back_inserter(result), &detail::SymbolPlan::symbol);
  return result;
}

bool Simulation::has_value(const Symbol& symbol) const { return engine_of(engine_).symbols().find(symbol).has_value(); }
const Program& Simulation::program() const { return engine_of(engine_).program(); }
const Grid& Simulation::grid() const { return plan().grid; }
Device Simulation::device() const { return engine_of(engine_).placement().device; }
const detail::Plan& Simulation::plan() const { return engine_of(engine_).plan(); }

}  // namespace weft
