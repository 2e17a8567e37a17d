#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "weft/ir/cost/cost_report.hpp"

namespace weft {

/// Where the time of a run went.
struct RunProfile {
  /// What was timed as one: a kernel, a chain of kernels that runs in tiles, or a call.
  struct Entry {
    std::string name{};
    TagSet tags{};  ///< of all kinds
    std::int64_t runs = 0;
    double seconds = 0;
  };

  CostReport cost;
  std::vector<Entry> entries{};
};

/// Prints the entries, and then the cost.
std::ostream& operator<<(std::ostream& out, const RunProfile& profile);

}  // namespace weft
