// How compile time and memory grow: a D3Q27 kernel, and one that advances ten such fluids at once.
#include <malloc.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "tools/bench/formulas.hpp"
#include "tools/bench/harness/arrays.hpp"
#include "tools/bench/harness/lineup.hpp"
#include "tools/bench/rivals/plain.hpp"
#include "tools/bench/workloads.hpp"

namespace weft::bench::workloads {
namespace {

double status_in_mebibytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key)) return std::stod(line.substr(key.size())) / 1024;
  }
  throw std::runtime_error("expected '" + key + "' in /proc/self/status");
}

// How far the process's resident memory rises while the job runs.
double peak_mebibytes(const std::function<void()>& job) {
  malloc_trim(0);
  if (!(std::ofstream("/proc/self/clear_refs") << "5" << std::flush)) {  // resets the recorded peak
    throw std::runtime_error("cannot measure peak memory, because '/proc/self/clear_refs' cannot be written");
  }
  const double before = status_in_mebibytes("VmRSS:");
  job();
  return status_in_mebibytes("VmHWM:") - before;
}

struct Fluids {
  std::vector<Formula> formulas;
  Kernel kernel;
};

Fluids compile_fluids(int count, const CreateKernelConfig& config) {
  std::vector<Formula> formulas;
  std::vector<Assignment> assignments;
  for (int fluid = 0; fluid < count; ++fluid) {
    const Formula& formula = formulas.emplace_back(lattice_boltzmann<27>(f64, std::to_string(fluid)));
    assignments.insert(assignments.end(), formula.assignments.begin(), formula.assignments.end());
  }
  return {formulas, compile(create_kernel(assignments, config))};
}

double difference_from_plain(const Fluids& fluids, const DenseLayout& layout) {
  std::vector<Argument> arguments;
  std::vector<std::pair<Array, Dense<double>>> outputs;
  for (const Formula& formula : fluids.formulas) {
    const Dense<double> input(layout, outputs.size() + 1);
    Dense<double> expected(layout, 0);
    const Array output = to_array(expected);
    plain::lattice_boltzmann<27>(expected, input);
    arguments.emplace_back(formula.inputs.front(), to_array(input));
    arguments.emplace_back(formula.output, output);
    outputs.emplace_back(output, std::move(expected));
  }
  fluids.kernel(arguments);

  double difference = 0;
  Dense<double> actual(layout, 0);
  for (const auto& [output, expected] : outputs) {
    output.copy_to(view_of(actual));
    difference = std::max(difference, relative_difference(actual, expected));
  }
  return difference;
}

Report time_fluids(const std::string& name, int count, const Settings& settings) {
  const Extents standard{21, 10, 9};  // only for the check
  const DenseLayout layout{.shape = settings.shape(standard), .ghost = {1, 1, 1}, .components = 27};
  Lineup lineup(settings, {.workload = name, .size = layout.shape});
  lineup.add_weft([&](const CreateKernelConfig& config) -> Contender {
    return {.run = [=] { compile_fluids(count, config); },
            .check = [=] { return difference_from_plain(compile_fluids(count, config), layout); }};
  });
  Report report = lineup.run(rounding_tolerance<double>);
  if (lineup.wants("weft")) {
    const double peak = peak_mebibytes([&] { compile_fluids(count, settings.variants.front().config); });
    report.figures.push_back({.name = "peak memory", .value = peak, .unit = "MiB"});
  }
  return report;
}

}  // namespace

Report d3q27_compile(const Settings& settings) { return time_fluids("d3q27-compile", 1, settings); }
Report d3q27x10_compile(const Settings& settings) { return time_fluids("d3q27x10-compile", 10, settings); }

}  // namespace weft::bench::workloads
