#include "tests/support/gradient_problem.hpp"

#include <algorithm>
#include <numeric>

#include "tests/support/elements.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/plan.hpp"
#include "weft/runtime/array_storage.hpp"

namespace weft::test {
namespace {

const detail::FieldPlan& planned(const Simulation& sim, const Field& field) {
  return sim.plan().fields[sim.plan().number_of(field)];
}

/// From 0 to 1.
Expr noise_in(const Field& field, const Expr& seed) {
  Expr mixed = seed;
  for (int axis = 0; axis < field.rank(); ++axis) mixed = mixed * 131 + coord(detail::kernel_axis(field, axis));
  mixed = floor_mod(mixed * 7919, 100'003);
  return cast(f64, floor_mod(mixed * mixed, 100'019)) / 100'019;
}

std::vector<double> interior_of(const Array& array) {
  const detail::Hold hold = detail::hold_of(array, detail::Intent::read);
  const View view = hold.view();
  std::vector<double> values;
  for_each_point(view.buffer().interior(),
                 [&](const Index& element) { values.push_back(read_element(view.buffer(), element).as<double>()); });
  return values;
}

}  // namespace

Simulation GradientProblem::simulate(SimulationOptions options) const {
  options.arrays = lists;
  return {program, grid, options};
}

void GradientProblem::start(Simulation& sim, double distance) const {
  static const Symbol seed("seed of the start", i64), moved("distance from the start", f64);
  std::int64_t count = 0;
  for (const Field& field : sim.fields()) {
    const detail::FieldPlan& entry = planned(sim, field);
    if (!is_float(entry.dtype) || entry.is_list() || field.name() == "ballast") continue;
    // Fields that trade arrays need the same walls.
    Expr is_inside = true;
    for (int axis = 0; axis < field.rank(); ++axis) {
      const Expr along = coord(detail::kernel_axis(field, axis));
      is_inside = is_inside && along >= entry.interior.lower[axis] && along < entry.interior.upper[axis];
    }
    const Expr value = 0.25 + noise_in(field, where(is_inside, seed, 0)) / 2 +
                       where(is_inside, moved * (noise_in(field, seed + 500) - 0.3), 0);
    sim.set(moved, std::ranges::count(by.fields, field) > 0 ? distance : 0);
    for (std::int64_t component = 0; component < entry.components(); ++component) {
      sim.set(seed, ++count);
      sim.fill(field.options().components.empty() ? FieldPart(field) : field()[component], value, Region::All);
    }
  }
  for (const detail::SymbolPlan& entry : sim.plan().symbols) {
    const bool moves = std::ranges::any_of(by.symbols, [&](const Symbol& own) { return own.same_as(entry.symbol); });
    sim.set(entry.symbol, is_float(entry.dtype) ? Scalar(0.375 + (moves ? distance : 0)) : Scalar(1));
  }
  sim.set_step(0);
  if (finish_start) finish_start(sim);
}

double GradientProblem::value_at(Simulation& sim, double distance) const {
  start(sim, distance);
  sim.run(steps);
  return sim.sum(objective);
}

Gradients GradientProblem::gradients(Simulation& sim) const {
  start(sim);
  return differentiate(sim, steps, objective, by);
}

double GradientProblem::slope(Simulation& sim, const Gradients& gradients) const {
  double sum = 0;
  for (const double distance : {1, 0}) {
    start(sim, distance);
    for (const Field& field : by.fields) {
      const std::vector<double> values = interior_of(sim.array(field)), slopes = interior_of(gradients.array(field));
      sum += (2 * distance - 1) * std::inner_product(values.begin(), values.end(), slopes.begin(), 0.0);
    }
  }
  for (const Symbol& symbol : by.symbols) sum += gradients.get<double>(symbol);
  return sum;
}

std::string GradientProblem::first_difference(const Gradients& actual, const Gradients& expected) const {
  std::string found;
  const auto compare = [&](Scalar got, Scalar wanted, const auto&... what) {
    if (found.empty() && !same_bits(got, wanted)) found = detail::concat(what..., " is ", got, ", not ", wanted);
  };
  compare(actual.value(), expected.value(), "the objective");
  for (const Field& field : by.fields) {
    const detail::Hold ours = detail::hold_of(actual.array(field), detail::Intent::read);
    const detail::Hold theirs = detail::hold_of(expected.array(field), detail::Intent::read);
    const View got = ours.view(), wanted = theirs.view();
    for_each_point(got.buffer().interior(), [&](const Index& element) {
      compare(read_element(got.buffer(), element), read_element(wanted.buffer(), element), field, " at ", element);
    });
  }
  for (const Symbol& symbol : by.symbols)
    compare(actual.get<double>(symbol), expected.get<double>(symbol), symbol.name());
  return found;
}

GradientProblem random_gradient_problem(const RandomProgram& random, bool everything) {
  GradientProblem problem{random.text, random.program, Grid(random.shape), 0, {}, random.runs.front()};
  const Simulation sim(random.program, problem.grid, {.plan = {.optimize = false}, .jit = interpreter_jit()});
  problem.rounds_by_order = random.text.find("cast(i64, 64") != std::string::npos;
  const int rank = random.shape.size();
  for (const Field& field : sim.fields()) {
    const detail::FieldPlan& entry = planned(sim, field);
    if (!is_float(entry.dtype) || field.name() == "ballast") continue;
    if (everything || entry.written) problem.by.fields.push_back(field);
    if (!entry.written) continue;
    std::vector<Expr> cell;
    cell.reserve(field.rank());
    for (int axis = 0; axis < field.rank(); ++axis)
      cell.push_back(axis < rank ? coord(axis) % entry.interior.extent(axis) : 0);
    const Access element = entry.interior == problem.grid.whole() ? field() : field.at(cell);
    const Expr value = field.options().components.empty() ? element : element[0];
    problem.objective += cast(f64, value) * (1 + (coord(0) + 2 * coord(rank - 1) + problem.by.fields.size()) % 5);
  }
  for (const detail::SymbolPlan& entry : sim.plan().symbols) {
    if (!everything || !is_float(entry.dtype)) continue;
    problem.by.symbols.push_back(entry.symbol);
    problem.objective += cast(f64, entry.symbol) / 16;
  }
  // The random calls set symbols to numbers, whatever was there.
  detail::for_each_task<detail::CallTask>(sim.plan().reference, [&](const detail::CallTask& task) {
    problem.by.calls[task.call.name] = [symbols = sim.symbols()](AdjointCall& call) {
      const auto gain = std::ranges::find(symbols, "gain", &Symbol::name);
      if (gain != symbols.end()) call.set_adjoint(*gain, 0);
    };
  });
  return problem;
}

}  // namespace weft::test
