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
#include "weft/targets/cpu/loop_analysis.hpp"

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
  std::optional<std::int64_t> step{};  ///< that a Program has reached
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

  [[nodiscard]] bool bounds_by_memory(double flops, double bytes) const {
    return bytes / bytes_per_second >= flops / flops_per_second;
  }
  [[nodiscard]] double least_seconds(double flops, double bytes) const {
    return std::max(bytes / bytes_per_second, flops / flops_per_second);
  }
};

struct BenchReport {
  Timing timing;
  Roof roof;

  [[nodiscard]] bool memory_bound() const { return roof.bounds_by_memory(timing.flops, timing.bytes); }
  [[nodiscard]] double fraction() const { return roof.least_seconds(timing.flops, timing.bytes) / timing.seconds(); }
};

/// Amounts are those of one step, or of one call of a kernel.
struct ProfileRow {
  std::string name{};
  double seconds = 0;
  double flops = 0;
  double bytes = 0;
  bool in_tiles = false;
  bool estimated = false;  ///< the seconds are a share of a measurement

  [[nodiscard]] double fraction_of(const Roof& roof) const {
    return seconds > 0 ? roof.least_seconds(flops, bytes) / seconds : 0;
  }
};

struct ProfileReport {
  Device device{};
  Index size{};
  Roof roof{};
  ProfileRow total{};
  std::vector<ProfileRow> kernels{};
  std::vector<ProfileRow> tags{};  ///< named KIND=VALUE
};

struct Trial {
  std::vector<std::string> options;  ///< NAME=VALUE
  double speed = 1;                  ///< as a multiple of that without them
};

struct TuneReport {
  Index size{};
  std::vector<Trial> trials{};
  Trial best{};
  bool is_complete = true;  ///< the time sufficed for all that there was to try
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

/// One compiled form of a kernel. Flops and bytes are those of a cell.
struct KernelReport {
  int number = 1;
  std::string name{};
  std::vector<std::string> stages{};
  std::string use{};
  double flops = 0;
  double bytes = 0;
  std::optional<detail::LoopAnalysis> loops{};  ///< on the CPU
};

struct CodeReport {
  std::string text{};
  std::optional<int> registers{};
  int spilled_bytes = 0;
  std::vector<KernelReport> kernels{};
};

}  // namespace weft::tool
