#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "tools/bench/harness/contest.hpp"
#include "tools/bench/harness/report.hpp"
#include "tools/bench/harness/settings.hpp"

namespace weft::bench {

/// Gathers those of a workload's contenders that the command line selected, and runs their contest.
class Lineup {
 public:
  /// `report` describes the workload; its timings are filled in by `run`.
  Lineup(const Settings& settings, Report report) : settings_(settings), report_(std::move(report)) {}

  bool wants(const std::string& name) const { return settings_.contenders.contains(name); }

  void add(Contender contender);
  /// Adds Weft once for each set of options. `make` need not name the contender.
  void add_weft(const std::function<Contender(const CreateKernelConfig&)>& make);
  /// The same for a workload that is a Program.
  void add_simulation(const std::function<Contender(const SimulationOptions&)>& make);
  /// The contender, with runs that wait for the GPU if there is one.
  [[nodiscard]] Contender finished(const Contender& contender) const;
  /// Adds the copy of as many bytes as the workload moves.
  void add_copy();

  /// Throws if a result differs from the plain loop's by more than the tolerance.
  Report run(double tolerance);

 private:
  const Settings& settings_;
  Report report_;
  std::vector<Contender> contenders_;
};

/// How far two results in type T may differ, relatively, when only their order of rounding does.
template <typename T>
inline constexpr double rounding_tolerance = sizeof(T) == 4 ? 1e-5 : 1e-13;

}  // namespace weft::bench
