#include "tools/bench/harness/contest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <stdexcept>

namespace weft::bench {
namespace {

// Long enough for the clock, and for the previous contender's spinning threads to fall asleep.
constexpr double turn_seconds = 0.02;
// A run this long gains nothing from a warm-up.
constexpr double long_run_seconds = 0.2;

double seconds_for(const Contender& contender, std::int64_t runs) {
  const auto start = std::chrono::steady_clock::now();
  for (std::int64_t i = 0; i < runs; ++i) contender.run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Warms up with ever longer batches, then times one that lasts a whole turn.
double take_turn(const Contender& contender) {
  std::int64_t runs = 1;
  double seconds = seconds_for(contender, runs);
  if (seconds > long_run_seconds) return seconds;
  while (seconds < turn_seconds / 2) {
    runs *= 2;
    seconds = seconds_for(contender, runs);
  }
  if (seconds < turn_seconds) runs *= 2;
  return seconds_for(contender, runs) / static_cast<double>(runs);
}

double checked_difference(const Contender& contender, double tolerance) {
  const double difference = contender.check();
  if (difference <= tolerance) return difference;
  throw std::runtime_error(
      fmt::format("the result of '{}{}{}' differs from the plain loop's by {:.3g}; {:.3g} is allowed", contender.name,
                  contender.variant.empty() ? "" : ": ", contender.variant, difference, tolerance));
}

}  // namespace

std::vector<Timing> run_contest(const std::vector<Contender>& contenders, int rounds, double tolerance) {
  std::vector<Timing> timings;
  timings.reserve(contenders.size());
  for (const Contender& contender : contenders) {
    timings.push_back(
        {.name = contender.name, .variant = contender.variant, .difference = checked_difference(contender, tolerance)});
  }

  std::vector<std::vector<double>> samples(contenders.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      samples[i].push_back(take_turn(contenders[i]) * contenders[i].time_scale);
    }
  }

  for (std::size_t i = 0; i < contenders.size(); ++i) {
    std::vector<double>& sorted = samples[i];
    std::ranges::sort(sorted);
    timings[i].seconds = (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
    timings[i].fastest = sorted.front();
    timings[i].slowest = sorted.back();
  }
  return timings;
}

}  // namespace weft::bench
