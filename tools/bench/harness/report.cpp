#include "tools/bench/harness/report.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

namespace weft::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr int json_version = 2;

std::string processor_name() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unknown processor";
}

std::string format_seconds(double seconds) {
  if (seconds < 1e-6) return fmt::format("{:.1f} ns", seconds * 1e9);
  if (seconds < 1e-3) return fmt::format("{:.2f} us", seconds * 1e6);
  if (seconds < 1) return fmt::format("{:.2f} ms", seconds * 1e3);
  return fmt::format("{:.2f} s ", seconds);
}

// Weft's speed as a multiple of each rival's.
std::vector<std::pair<std::string, double>> ratios_of(const Report& report, const Timing& timing) {
  std::vector<std::pair<std::string, double>> ratios;
  if (timing.name != "weft") return ratios;
  for (const Timing& rival : report.timings) {
    const bool listed = std::ranges::any_of(ratios, [&](const auto& ratio) { return ratio.first == rival.name; });
    if (rival.name != "weft" && !listed) ratios.emplace_back(rival.name, report.speedup(timing, rival.name).value());
  }
  return ratios;
}

std::string table_row(const Report& report, const Timing& timing) {
  const std::string name = timing.variant.empty() ? timing.name : timing.name + ": " + timing.variant;
  std::string row = fmt::format("  {:<36} {:>10} {:>6.0f}%", name, format_seconds(timing.seconds),
                                100 * (timing.slowest - timing.fastest) / timing.seconds);
  const double rate = report.updates / timing.seconds;
  if (report.updates > 0) row += fmt::format(" {:>10.1f}", rate / 1e6);
  if (report.bytes_per_update > 0) row += fmt::format(" {:>7.1f}", rate * report.bytes_per_update / 1e9);
  for (const auto& [rival, ratio] : ratios_of(report, timing)) row += fmt::format("  {:.2f}x {}", ratio, rival);
  return row + '\n';
}

Json timing_json(const Report& report, const Timing& timing) {
  Json json{{"name", timing.name},
            {"variant", timing.variant},
            {"seconds", timing.seconds},
            {"fastest_seconds", timing.fastest},
            {"slowest_seconds", timing.slowest},
            {"difference", timing.difference}};
  if (report.updates > 0) json["updates_per_second"] = report.updates / timing.seconds;
  if (report.bytes_per_update > 0) json["bytes_per_second"] = report.updates * report.bytes_per_update / timing.seconds;
  for (const auto& [rival, ratio] : ratios_of(report, timing)) json["speedup"][rival] = ratio;
  return json;
}

Json report_json(const Report& report) {
  Json json{
      {"name", report.workload}, {"size", report.size}, {"contenders", Json::array()}, {"figures", Json::array()}};
  for (const Timing& timing : report.timings) json["contenders"].push_back(timing_json(report, timing));
  for (const Figure& figure : report.figures) {
    json["figures"].push_back({{"name", figure.name}, {"value", figure.value}, {"unit", figure.unit}});
  }
  return json;
}

}  // namespace

std::optional<double> Report::speedup(const Timing& timing, const std::string& rival) const {
  std::optional<double> least;
  for (const Timing& other : timings) {
    const double ratio = other.seconds / timing.seconds;
    if (other.name == rival && (!least || ratio < *least)) least = ratio;
  }
  return least;
}

std::string describe_machine(Device device) {
  return device.is_host() ? fmt::format("{}, {} threads", processor_name(), omp_get_max_threads()) : device.model();
}

std::string to_table(const Report& report) {
  const std::string title = fmt::format("{} {}", report.workload, fmt::join(report.size, "x"));
  std::string table = fmt::format("{:<38} {:>10} {:>7}", title, "median", "spread");
  if (report.updates > 0) table += fmt::format(" {:>10}", "Mcells/s");
  if (report.bytes_per_update > 0) table += fmt::format(" {:>7}", "GB/s");
  table += '\n';
  for (const Timing& timing : report.timings) table += table_row(report, timing);
  for (const Figure& figure : report.figures) {
    table += fmt::format("  {:<36} {:>10.6g} {}\n", figure.name, figure.value, figure.unit);
  }
  return table;
}

std::string to_json(const std::vector<Report>& reports, Device device) {
  Json json{{"version", json_version},
            {"processor", processor_name()},
            {"threads", omp_get_max_threads()},
            {"workloads", Json::array()}};
  if (!device.is_host()) json["gpu"] = device.model();
  for (const Report& report : reports) json["workloads"].push_back(report_json(report));
  return json.dump(2) + '\n';
}

}  // namespace weft::bench
