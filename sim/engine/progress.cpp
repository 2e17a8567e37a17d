#include "weft/sim/engine/progress.hpp"

#include <fmt/format.h>

#include <cmath>
#include <ostream>
#include <utility>

namespace weft::detail {
namespace {

std::string as_clock_time(double seconds) {
  const std::int64_t whole = std::llround(std::min(seconds, 1e15));
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

void Progress::report(std::int64_t done) {
  using namespace std::chrono_literals;
  const Time now = std::chrono::steady_clock::now();
  // Short stretches would cut time blocks short.
  constexpr std::int64_t steps_of_a_pass = 16;
  const bool was_quick = now - std::exchange(last_report_, now) < (stretch_ < steps_of_a_pass ? 5000ms : 500ms);
  if (done - std::exchange(reported_, done) == stretch_ && was_quick && stretch_ <= total_ / 2) stretch_ *= 2;
  if (now - last_line_ < 1s && done < total_) return;
  last_line_ = now;
  const double rate = static_cast<double>(done) / std::max(std::chrono::duration<double>(now - start_).count(), 1e-9);
  out_ << fmt::format("step {} of {}, {:.{}f} steps/s, {} left\n", done, total_, rate, rate < 100 ? 2 : 0,
                      as_clock_time(static_cast<double>(total_ - done) / rate))
       << std::flush;
}

}  // namespace weft::detail
