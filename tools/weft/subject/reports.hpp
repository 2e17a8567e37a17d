// What the commands find, before it is printed as text or as JSON.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/ir/kernel/kernel_function.hpp"
#include "weft/runtime/device.hpp"

namespace weft::tool {

struct DeviceReport {
  Device device{};
  std::string model{};
  std::string architecture{};
  int cores = 0;                 ///< OpenMP's threads, or a GPU's multiprocessors
  std::int64_t cache_bytes = 0;  ///< of the last level
  std::int64_t memory_bytes = 0;
};

struct FieldSummary {
  std::string name;
  DType dtype;
  Index shape;  ///< with the components
  Scalar lowest;
  Scalar highest;
};

struct RunReport {
  std::vector<std::pair<std::string, Scalar>> results;
  std::vector<FieldSummary> fields;
};

/// Amounts are those of one call of a kernel, or of all the steps of a Program.
struct Timing {
  Device device{};
  Index size{};
  std::int64_t steps = 1;
  double cells = 0;
  double flops = 0;
  double bytes = 0;
  double first_seconds = 0;      ///< of the first call, which compiles and touches new pages
  std::vector<double> rounds{};  ///< in seconds, rising

  [[nodiscard]] double seconds() const { return (rounds[rounds.size() / 2] + rounds[(rounds.size() - 1) / 2]) / 2; }
};

struct Roof {
  double bytes_per_second = 0;
  double flops_per_second = 0;
  DType dtype = f64;
};

struct BenchReport {
  Timing timing;
  Roof roof;

  [[nodiscard]] double memory_seconds() const { return timing.bytes / roof.bytes_per_second; }
  [[nodiscard]] double compute_seconds() const { return timing.flops / roof.flops_per_second; }
  [[nodiscard]] bool memory_bound() const { return memory_seconds() >= compute_seconds(); }
  [[nodiscard]] double fraction() const { return std::max(memory_seconds(), compute_seconds()) / timing.seconds(); }
};

struct CompareReport {
  std::string diff;
  std::array<std::optional<Timing>, 2> timings;  ///< unset for a GPU that this machine lacks
};

struct TagCost {
  Tag tag;
  double flops;
  double bytes;
  double own_flops;  ///< shared with no other tag of its kind
  double own_bytes;
};

/// Per cell, and for a Program per step.
struct CostSummary {
  double flops = 0;
  double bytes = 0;
  std::vector<TagCost> tags{};
};

struct ParameterReport {
  std::vector<Parameter> parameters;
  std::vector<std::string> constraints;
};

struct CodeReport {
  std::string text{};
  std::optional<int> registers{};
  int spilled_bytes = 0;
};

}  // namespace weft::tool
