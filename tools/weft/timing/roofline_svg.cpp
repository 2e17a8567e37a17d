#include <cmath>

#include "tools/weft/timing/timing.hpp"
#include "weft/runtime/files/xml.hpp"

namespace weft::tool {
namespace {

/// Whole decades from one pixel to another.
struct LogAxis {
  LogAxis(double least, double most, double from, double to)
      : first(static_cast<int>(std::floor(std::log10(least)))),
        last(static_cast<int>(std::ceil(std::log10(most)))),
        start(from),
        stop(to) {}

  double operator()(double value) const { return std::lerp(start, stop, (std::log10(value) - first) / (last - first)); }
  [[nodiscard]] double lowest() const { return std::pow(10.0, first); }

  int first;
  int last;
  double start;
  double stop;
};

}  // namespace

std::string roofline_svg(const BenchReport& report, const std::string& name) {
  const auto& [timing, roof] = report;
  const double ridge = roof.flops_per_second / roof.bytes_per_second;
  // Logarithms have no place for a kernel that only moves data, so it stands where one flop per cell would.
  const double flops = timing.flops > 0 ? timing.flops : timing.cells;
  const double intensity = flops / (timing.bytes > 0 ? timing.bytes : timing.cells);
  const double rate = flops / timing.seconds();
  const LogAxis x(std::min(intensity, ridge) / 3, std::max(intensity, ridge) * 3, 100, 690);
  const LogAxis y(std::min(rate / 1.5, x.lowest() * roof.bytes_per_second), std::max(rate, roof.flops_per_second) * 1.5,
                  400, 50);

  std::string svg = R"(<svg xmlns="http://www.w3.org/2000/svg" width="720" height="460" viewBox="0 0 720 460" )"
                    R"(font-family="sans-serif" font-size="13">)"
                    "\n"
                    R"(<rect width="720" height="460" fill="white"/>)"
                    "\n";
  const auto label = [&](double at_x, double at_y, std::string_view anchor, std::string_view text) {
    svg += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)"
                       "\n",
                       at_x, at_y, anchor, detail::xml_escaped(text));
  };
  const auto grid_line = [&](double x1, double y1, double x2, double y2) {
    svg += fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="#ddd"/>)"
                       "\n",
                       x1, y1, x2, y2);
  };
  for (int decade = x.first; decade <= x.last; ++decade) {
    const double value = std::pow(10.0, decade);
    grid_line(x(value), y.start, x(value), y.stop);
    label(x(value), y.start + 18, "middle", fmt::format("{:g}", value));
  }
  for (int decade = y.first; decade <= y.last; ++decade) {
    const double value = std::pow(10.0, decade);
    grid_line(x.start, y(value), x.stop, y(value));
    label(x.start - 8, y(value) + 4, "end", with_prefix(value, "flop/s"));
  }
  const double peak = y(roof.flops_per_second);
  svg +=
      fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}H{:.1f}" fill="none" stroke="#1f4e79" stroke-width="2.5"/>)"
                  "\n",
                  x.start, y(x.lowest() * roof.bytes_per_second), x(ridge), peak, x.stop);
  svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="6" fill="#c0392b"/>)"
                     "\n",
                     x(intensity), y(rate));
  label(x.stop - 4, peak - 8, "end", concat(with_prefix(roof.flops_per_second, "flop/s"), " in ", roof.dtype));
  label(x(ridge) - 14, peak, "end", with_prefix(roof.bytes_per_second, "B/s"));
  const bool on_the_left = x(intensity) < (x.start + x.stop) / 2;
  label(x(intensity) + (on_the_left ? 10 : -10), y(rate) + 18, on_the_left ? "start" : "end",
        fmt::format("{}: {:.0f}% of the roof{}", name, 100 * report.fraction(),
                    timing.flops > 0 ? "" : " (drawn with one flop per cell)"));
  label(395, 445, "middle", "flops per byte");
  label(395, 28, "middle", concat("Roofline of ", timing.device.model(), ", at ", size_text(timing.size)));
  return svg + "</svg>\n";
}

}  // namespace weft::tool
