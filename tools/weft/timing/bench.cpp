#include <algorithm>
#include <cmath>

#include "tools/weft/json.hpp"
#include "tools/weft/show/forms.hpp"
#include "tools/weft/timing/timing.hpp"
#include "weft/runtime/files/atomic_file.hpp"

namespace weft::tool {
namespace {

std::string bench_text(const BenchReport& report, bool is_program) {
  const auto& [timing, roof] = report;
  const double seconds = timing.seconds();
  std::string text = concat("device    ", timing.device, ", ", timing.device.model(), "\nsize      ",
                            size_text(timing.size), is_program ? concat(", ", timing.steps, " steps\n") : "\n");
  text += fmt::format("per cell  {:.5g} flops, {:.5g} bytes\n", per_cell(timing.flops / timing.cells),
                      per_cell(timing.bytes / timing.cells));
  text += fmt::format("time      {} (median of {}: {} to {}); {} with compiling\n", with_prefix(seconds, "s"),
                      timing.rounds.size(), with_prefix(timing.rounds.front(), "s"),
                      with_prefix(timing.rounds.back(), "s"), with_prefix(timing.first_seconds, "s"));
  text += fmt::format("rate      {}\n", with_prefix(timing.cells / seconds, "cells/s"));
  const auto line = [&](std::string_view title, double rate, double ceiling, std::string_view unit) {
    constexpr int width = 30;
    const auto filled = std::lround(std::min(rate / ceiling, 1.0) * width);
    return fmt::format("{:<10}[{:#<{}}{:.<{}}] {:3.0f}%  {} of {}\n", title, "", filled, "", width - filled,
                       100 * rate / ceiling, with_prefix(rate, unit), with_prefix(ceiling, unit));
  };
  text += line("memory", timing.bytes / seconds, roof.bytes_per_second, "B/s");
  text += line("compute", timing.flops / seconds, roof.flops_per_second, "flop/s");
  text += fmt::format("roofline  {:.0f}% of the {} roof", 100 * report.fraction(),
                      report.memory_bound() ? "memory" : "compute");
  if (timing.bytes / static_cast<double>(timing.steps) < static_cast<double>(describe(timing.device).cache_bytes)) {
    text += "; the arrays fit in the cache, which is faster than that roof";
  } else if (is_program && report.fraction() > 1) {
    text += "; fusion and time tiles move fewer bytes than the statements would one by one";
  }
  return text + '\n';
}

}  // namespace

std::string bench(const Request& request, const Source& source) {
  const Subject subject(request, source);
  const Script& script = subject.script();
  BenchReport report;
  std::vector<Part> statements;
  {
    const TimedJob timed(subject, request);
    report.timing = time_in_turns({&timed}, request.rounds).at(0);
    statements = statements_of(subject, *timed.job);
  }
  report.roof = measure_roof(subject, statements);
  if (const Timing& timing = report.timing; !request.svg.empty()) {
    const ProfileRow total{short_name(subject, source), timing.seconds(), timing.flops, timing.bytes};
    detail::write_file(request.svg, roofline_svg({timing.device, timing.size, report.roof, total}));
  }
  return request.json ? json_of(report) : bench_text(report, script.program.has_value());
}

}  // namespace weft::tool
