// The contest over an application.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "tools/bench/applications/application.hpp"
#include "tools/bench/applications/shallow_water/tensors.hpp"
#include "tools/bench/applications/weno_rk3/tensors.hpp"
#include "tools/bench/harness/arrays.hpp"
#include "tools/bench/harness/lineup.hpp"
#include "tools/bench/workloads.hpp"
#include "tools/bench/workloads/array_code.hpp"

namespace weft::bench::applications {
namespace {

// The host's loops take the same time for each step, so they are timed on fewer than they are checked on.
constexpr int timed_plain_steps = 4;

// Which of these is faster depends on the application and the card.
constexpr std::array<Launcher::Block, 2> plain_blocks{{{128, 2, 1}, {32, 4, 2}}};

template <typename T>
Solver<T> simulation_of(const Application<T>& application, const Problem<T>& problem,
                        const SimulationOptions& options) {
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
Solver<T> weft_solver(const Application<T>& application, const Problem<T>& problem, const SimulationOptions& options) {
  return application.array_code ? application.array_code(problem, LazyContext(options.device))
                                : simulation_of(application, problem, options);
}

template <typename T>
Report time_first_run(const Application<T>& application, const Problem<T>& problem, const Settings& settings) {
  Report report{.workload = application.name, .size = problem.shape};
  for (const WeftVariant& variant : settings.variants) {
    const auto start = std::chrono::steady_clock::now();
    weft_solver(application, problem, {.device = settings.device, .plan = variant.plan}).run(problem.steps);
    if (!settings.device.is_host()) detail::Gpu::of(settings.device).synchronize_all();
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    report.timings.push_back(
        {.name = "weft", .variant = variant.name, .seconds = seconds, .fastest = seconds, .slowest = seconds});
  }
  return report;
}

template <typename T>
Solver<T> plain_solver(const Application<T>& application, const Problem<T>& problem, std::optional<Launcher> launcher) {
  const auto space = std::make_shared<Workspace<T>>(problem, std::move(launcher));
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
  Referee(const Application<T>& application, const Problem<T>& problem)
      : problem_(problem), reference_(plain_solver(application, problem, {})) {
    reference_.run(problem.steps);
    for (const std::string& name : application.results) expected_.emplace(name, result_of(reference_, name));
  }

  const NamedArrays<T>& expected() const { return expected_; }

  /// The solver that gave the expected results. They only have to be numbers.
  Contender reference() const {
    const int steps = problem_.steps, timed = std::min(steps, timed_plain_steps);
    return {.name = "plain",
            .run = [this, timed] { reference_.run(timed); },
            .check = [this] { return difference_of(reference_); },
            .time_scale = static_cast<double>(steps) / timed};
  }

  /// The solver has not run yet.
  Contender contender(const std::string& name, const Solver<T>& solver, const std::string& variant = "") const {
    const auto run = [solver, steps = problem_.steps] { solver.run(steps); };
    const auto check = [this, solver, run] {
      run();
      return difference_of(solver);
    };
    return {.name = name, .variant = variant, .run = run, .check = check};
  }

 private:
  Dense<T> result_of(const Solver<T>& solver, const std::string& name) const {
    Dense<T> result(problem_.arrays.at(name).layout(), 0);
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

  const Problem<T>& problem_;
  Solver<T> reference_;
  NamedArrays<T> expected_;
};

/// Every contender's results are checked against those of the plain loops on the host.
template <typename T>
Report time_application(const Application<T>& application, const Settings& settings) {
  if (application.array_code) workloads::refuse_variants(settings);
  const Problem<T> problem = application.make_problem(application.shape, application.steps);
  if (settings.first_run) return time_first_run(application, problem, settings);
  const Referee<T> referee(application, problem);
  Report report{.workload = application.name,
                .size = problem.shape,
                .updates = static_cast<double>(Index(problem.shape).product()) * problem.steps};
  if (application.figures) report.figures = application.figures(referee.expected());
  report.figures.push_back({.name = "steps", .value = static_cast<double>(problem.steps)});

  Lineup lineup(settings, report);
  lineup.add_simulation([&](const SimulationOptions& options) {
    return referee.contender("weft", weft_solver(application, problem, options));
  });
  if (application.array_code && lineup.wants("program")) {
    const Solver<T> solver = simulation_of(application, problem, {.device = settings.device});
    lineup.add(lineup.finished(referee.contender("program", solver)));
  }
  if (lineup.wants("unplanned")) {
    const SimulationOptions options{.device = settings.device, .plan = {.optimize = false}};
    lineup.add(lineup.finished(referee.contender("unplanned", simulation_of(application, problem, options))));
  }
  if (settings.device.is_host()) {
    lineup.add(referee.reference());
  } else if (lineup.wants("plain")) {
    for (const Launcher::Block& block : plain_blocks) {
      const Solver<T> solver = plain_solver(application, problem, Launcher(detail::Gpu::of(settings.device), block));
      lineup.add(lineup.finished(referee.contender("plain", solver, fmt::format("block={}", fmt::join(block, "x")))));
    }
  }
  return lineup.run(application.tolerance);
}

}  // namespace
}  // namespace weft::bench::applications

namespace weft::bench::workloads {

namespace apps = applications;

Report elastic4(const Settings& settings) {
  return apps::time_application(apps::elastic::application(4, settings), settings);
}
Report elastic8(const Settings& settings) {
  return apps::time_application(apps::elastic::application(8, settings), settings);
}

Report fdtd(const Settings& settings) { return apps::time_application(apps::fdtd::application(settings), settings); }

Report lbm_sphere(const Settings& settings) {
  return apps::time_application(apps::lbm_sphere::application(settings), settings);
}

Report weno_rk3(const Settings& settings) {
  return apps::time_application(apps::weno_rk3::application(settings), settings);
}

Report cloverleaf(const Settings& settings) {
  return apps::time_application(apps::cloverleaf::application(settings), settings);
}

Report multigrid(const Settings& settings) {
  return apps::time_application(apps::multigrid::application(settings), settings);
}

Report shallow_water(const Settings& settings) {
  return apps::time_application(apps::shallow_water::application(settings), settings);
}

Report shallow_water_tensors(const Settings& settings) {
  apps::Application<double> application = apps::shallow_water::application(settings);
  application.name = "swe-tensors";
  application.array_code = apps::shallow_water::array_code;
  return apps::time_application(application, settings);
}

Report weno_rk3_tensors(const Settings& settings) {
  apps::Application<double> application = apps::weno_rk3::application(settings);
  application.name = "weno-rk3-tensors";
  application.array_code = apps::weno_rk3::array_code;
  return apps::time_application(application, settings);
}

}  // namespace weft::bench::workloads
