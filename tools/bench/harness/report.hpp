#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/bench/harness/contest.hpp"
#include "tools/bench/harness/dense.hpp"
#include "weft/runtime/device.hpp"

namespace weft::bench {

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
  std::vector<Figure> figures;

  /// How many times as fast `timing` is as the best contender named `rival`, if one ran.
  std::optional<double> speedup(const Timing& timing, const std::string& rival) const;
};

/// The GPU, or the processor and the number of threads.
std::string describe_machine(Device device);
std::string to_table(const Report& report);
std::string to_json(const std::vector<Report>& reports, Device device);

}  // namespace weft::bench
