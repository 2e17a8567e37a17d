#include <filesystem>

#include "tools/weft/json.hpp"
#include "tools/weft/show/forms.hpp"
#include "tools/weft/timing/timing.hpp"
#include "weft/runtime/files/atomic_file.hpp"

namespace weft::tool {
namespace {

/// f32 if the subject computes in that and in nothing wider.
DType roof_type(const std::vector<Part>& parts) {
  const auto uses = [&](DType type) {
    return std::ranges::any_of(parts, [&](const Part& part) {
      return std::ranges::any_of(part.function.body().fields,
                                 [&](const detail::FieldUse& use) { return detail::loaded_type(use.dtype) == type; });
    });
  };
  return uses(f32) && !uses(f64) ? f32 : f64;
}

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
  BenchReport report{time_subjects(std::array{&subject}, request).at(0), {}};
  report.roof = measure_roof(subject.device(), roof_type(subject.parts(report.timing.size)),
                             script.kernel ? script.kernel->config().cpu_optim : script.plan.cpu_optim);
  if (!request.svg.empty()) {
    const std::string file = std::filesystem::path(source.origin).stem();
    detail::write_file(request.svg, roofline_svg(report, !file.empty()   ? file
                                                         : script.kernel ? script.kernel->name()
                                                                         : "program"));
  }
  return request.json ? json_of(report) : bench_text(report, script.program.has_value());
}

}  // namespace weft::tool
