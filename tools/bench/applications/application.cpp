#include "tools/bench/applications/application.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "tools/bench/harness/arrays.hpp"
#include "tools/bench/harness/lineup.hpp"
#include "tools/bench/workloads/array_code.hpp"

namespace weft::bench::applications {
namespace {

// The host's loops take the same time for each step, so they are timed on fewer than they are checked on.
constexpr int timed_plain_steps = 4;

// Which of these is faster depends on the application and the card.
constexpr std::array<Launcher::Block, 2> plain_blocks{{{128, 2, 1}, {32, 4, 2}}};

template <typename T>
Solver<T> simulation_of(const Application<T>& application, const SimulationOptions& options) {
  const Problem<T>& problem = application.problem;
  const auto sim = std::make_shared<Simulation>(application.program, Grid(problem.shape), options);
  if (application.prepare) application.prepare(*sim);
  std::map<std::string, Field> fields;
  for (const Field& field : sim->fields()) fields.emplace(field.name(), field);
  for (const auto& [name, array] : problem.arrays) sim->array(fields.at(name)).copy_from(view_of(array));
  return {.run =
              [sim](int steps) {
                sim->set_step(0);
                sim->run(steps);
              },
          .read = [sim, fields](const std::string& name,
                                Dense<T>& into) { sim->array(fields.at(name)).copy_to(view_of(into)); }};
}

template <typename T>
Solver<T> weft_solver(const Application<T>& application, const SimulationOptions& options) {
  return application.array_code ? application.array_code(application.problem, options.device)
                                : simulation_of(application, options);
}

template <typename T>
Report time_first_run(const Application<T>& application, const Settings& settings) {
  Report report{.workload = application.name, .size = application.problem.shape};
  for (const WeftVariant& variant : settings.variants) {
    const auto start = std::chrono::steady_clock::now();
    weft_solver(application, {.device = settings.device, .plan = variant.plan}).run(application.problem.steps);
    if (!settings.device.is_host()) detail::Gpu::of(settings.device).synchronize_all();
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    report.timings.push_back(
        {.name = "weft", .variant = variant.name, .seconds = seconds, .fastest = seconds, .slowest = seconds});
  }
  return report;
}

template <typename T>
Solver<T> plain_solver(const Application<T>& application, std::optional<Launcher> launcher) {
  const auto space = std::make_shared<Workspace<T>>(application.problem, std::move(launcher));
  return {.run =
              [space, take = application.plain(*space)](int steps) {
                for (int step = 0; step < steps; ++step) take(step);
              },
          .read = [space](const std::string& name, Dense<T>& into) { space->read(name, into); }};
}

/// Makes contenders of solvers, and holds the results that they must reach.
template <typename T>
class Referee {
 public:
  explicit Referee(const Application<T>& application)
      : application_(application), reference_(plain_solver(application, {})) {
    reference_.run(application.problem.steps);
    for (const std::string& name : application.results) expected_.emplace(name, result_of(reference_, name));
  }

  const NamedArrays<T>& expected() const { return expected_; }

  /// The solver that gave the expected results. They only have to be numbers.
  Contender reference() const {
    const int steps = application_.problem.steps, timed = std::min(steps, timed_plain_steps);
    return {.name = "plain",
            .run = [this, timed] { reference_.run(timed); },
            .check = [this] { return difference_of(reference_); },
            .time_scale = static_cast<double>(steps) / timed};
  }

  /// The solver has not run yet.
  Contender contender(const std::string& name, const Solver<T>& solver, const std::string& variant = "") const {
    const auto run = [solver, steps = application_.problem.steps] { solver.run(steps); };
    const auto check = [this, solver, run] {
      run();
      return difference_of(solver);
    };
    return {.name = name, .variant = variant, .run = run, .check = check};
  }

 private:
  Dense<T> result_of(const Solver<T>& solver, const std::string& name) const {
    Dense<T> result(application_.problem.arrays.at(name).layout(), 0);
    solver.read(name, result);
    return result;
  }

  double difference_of(const Solver<T>& solver) const {
    double largest = 0;
    for (const auto& [name, expected] : expected_) {
      const double difference = relative_difference(result_of(solver, name), expected);
      if (std::isnan(difference)) return difference;
      largest = std::max(largest, difference);
    }
    return largest;
  }

  const Application<T>& application_;
  Solver<T> reference_;
  NamedArrays<T> expected_;
};

}  // namespace

template <typename T>
Report time_application(const Application<T>& application, const Settings& settings) {
  if (application.array_code) workloads::refuse_variants(settings);
  if (settings.first_run) return time_first_run(application, settings);
  const Problem<T>& problem = application.problem;
  const Referee<T> referee(application);
  Report report{.workload = application.name,
                .size = problem.shape,
                .updates = static_cast<double>(Index(problem.shape).product()) * problem.steps};
  if (application.figures) report.figures = application.figures(referee.expected());
  report.figures.push_back({.name = "steps", .value = static_cast<double>(problem.steps)});

  Lineup lineup(settings, report);
  lineup.add_simulation(
      [&](const SimulationOptions& options) { return referee.contender("weft", weft_solver(application, options)); });
  if (application.array_code && lineup.wants("program"))
    lineup.add(lineup.finished(referee.contender("program", simulation_of(application, {.device = settings.device}))));
  if (lineup.wants("unplanned")) {
    const SimulationOptions options{.device = settings.device, .plan = {.optimize = false}};
    lineup.add(lineup.finished(referee.contender("unplanned", simulation_of(application, options))));
  }
  if (settings.device.is_host()) {
    lineup.add(referee.reference());
  } else if (lineup.wants("plain")) {
    for (const Launcher::Block& block : plain_blocks) {
      const Solver<T> solver = plain_solver(application, Launcher(detail::Gpu::of(settings.device), block));
      lineup.add(lineup.finished(referee.contender("plain", solver, fmt::format("block={}", fmt::join(block, "x")))));
    }
  }
  return lineup.run(application.tolerance);
}

template Report time_application(const Application<float>&, const Settings&);
template Report time_application(const Application<double>&, const Settings&);

}  // namespace weft::bench::applications
