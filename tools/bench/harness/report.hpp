#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/bench/harness/contest.hpp"
#include "tools/bench/harness/dense.hpp"
#include "weft/runtime/device.hpp"

namespace weft::bench {

/// Weft is to be at least `ratio` times as fast as the best contender named `rival`.
struct Goal {
  enum class Level { Required, Aim };

  Level level;
  double ratio;
  std::string rival;
};

inline Goal required(double ratio, std::string rival) { return {Goal::Level::Required, ratio, std::move(rival)}; }
inline Goal aim(double ratio, std::string rival) { return {Goal::Level::Aim, ratio, std::move(rival)}; }

/// A measurement that is not a time, such as peak memory.
struct Figure {
  std::string name;
  double value = 0;
  std::string unit;
};

/// What one contest showed.
struct Report {
  std::string workload;
  Extents size;
  double updates = 0;           ///< cell updates in one run; 0 where only the time has a meaning
  double bytes_per_update = 0;  ///< 0 where no traffic is counted
  std::vector<Timing> timings;
  std::vector<Goal> goals;
  std::vector<Figure> figures;

  /// How many times as fast `timing` is as the best contender named `rival`, if one ran.
  std::optional<double> speedup(const Timing& timing, const std::string& rival) const;
  /// The ratio that counts for a goal: that of the first Weft contender.
  std::optional<double> achieved(const Goal& goal) const;
};

/// The GPU, or the processor and the number of threads.
std::string describe_machine(Device device);
std::string to_table(const Report& report);
/// One line for each goal of all the reports.
std::string to_summary(const std::vector<Report>& reports);
std::string to_json(const std::vector<Report>& reports, Device device);

}  // namespace weft::bench
