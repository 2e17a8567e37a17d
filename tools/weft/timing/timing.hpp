#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tools/weft/execute/job.hpp"
#include "tools/weft/show/parts.hpp"

namespace weft::tool {

/// Repeats short work within a round, so that the clock's grain does not matter.
class Stopwatch {
 public:
  /// Calls the work at least twice.
  Stopwatch(std::function<void()> start, std::function<void()> wait);

  [[nodiscard]] double seconds_per_call() const;

  double first = 0;  ///< the seconds of the first call, which compiles and touches new pages
  double warm = 0;   ///< and of a later one

 private:
  std::function<void()> start_;
  std::function<void()> wait_;
  std::int64_t calls_ = 1;
};

/// On random data. Throws if it would compute nothing.
std::unique_ptr<Job> timeable_job(const Subject& subject, const Request& request);

/// Such a job, warmed up. The subject must outlive it.
struct TimedJob {
  TimedJob(const Subject& its_subject, const Request& request);
  TimedJob(const TimedJob&) = delete;
  TimedJob& operator=(const TimedJob&) = delete;
  ~TimedJob() = default;

  const Subject& subject;
  std::unique_ptr<Job> job;
  Stopwatch watch;
};

/// They take turns, so that a change in the machine's load meets them all.
std::vector<Timing> time_in_turns(const std::vector<const TimedJob*>& jobs, int rounds);

std::vector<Part> statements_of(const Subject& subject, Job& job);

/// The best rates that Weft's own code reaches on the subject's device, in a copy and in multiply-adds of the type that
/// the statements compute in.
Roof measure_roof(const Subject& subject, const std::vector<Part>& statements);

/// For a drawing.
std::string short_name(const Subject& subject, const Source& source);

/// As in `1.25 ms` or `43.1 GB/s`.
std::string with_prefix(double amount, std::string_view unit);

/// Draws the total, and the kernels and tags that take a visible share of the time.
std::string roofline_svg(const ProfileReport& report);

}  // namespace weft::tool
