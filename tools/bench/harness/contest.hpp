#pragma once

#include <functional>
#include <string>
#include <vector>

namespace weft::bench {

/// One way to do a workload.
struct Contender {
  std::string name;     ///< "weft", or a rival such as "plain"
  std::string variant;  ///< tells contenders of one name apart: a schedule, or options
  /// Does the workload once, and returns when it has finished.
  std::function<void()> run;
  /// Does the workload once from its initial data, and returns the relative difference from the plain loop's result.
  std::function<double()> check;
  /// The workload's time is a run's time multiplied by this. A copy is so scaled to the workload's bytes.
  double time_scale = 1;
};

/// How long a contender takes to do the workload once.
struct Timing {
  std::string name;
  std::string variant;
  double seconds = 0;  ///< the median over the rounds
  double fastest = 0;
  double slowest = 0;
  double difference = 0;  ///< from the plain loop's result
};

/// Checks every contender, then lets them take turns for `rounds` rounds. Throws if a result is off by more than
/// `tolerance`, because a wrong answer has no speed.
std::vector<Timing> run_contest(const std::vector<Contender>& contenders, int rounds, double tolerance);

}  // namespace weft::bench
