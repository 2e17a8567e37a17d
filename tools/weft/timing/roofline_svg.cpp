#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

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

/// A row's place in the chart. Logarithms have none for work that only moves data, so that stands far to the left.
struct Mark {
  const ProfileRow* row;
  std::string_view colour;
  std::string key{};  ///< what stands beside it and in the legend

  [[nodiscard]] double intensity() const {
    return row->flops > 0 && row->bytes > 0 ? row->flops / row->bytes : 1.0 / 64;
  }
  [[nodiscard]] double rate() const { return (row->flops > 0 ? row->flops : row->bytes * intensity()) / row->seconds; }
};

std::vector<Mark> marks_of(const ProfileReport& report) {
  constexpr double least_share = 0.005;
  std::vector<Mark> marks;
  const auto add = [&](const ProfileRow& row, std::string_view colour, const char* letter, int& count) {
    if (row.seconds > least_share * report.total.seconds && row.flops + row.bytes > 0)
      marks.push_back({&row, colour, concat(letter, ++count)});
  };
  int kernels = 0, tags = 0;
  for (const ProfileRow& row : report.kernels) add(row, "#1f77b4", "k", kernels);
  for (const ProfileRow& row : report.tags) add(row, "#2e8b57", "t", tags);
  if (report.total.flops + report.total.bytes > 0) marks.push_back({&report.total, "#c0392b", "all"});
  return marks;
}

}  // namespace

std::string roofline_svg(const ProfileReport& report) {
  const Roof& roof = report.roof;
  const std::vector<Mark> marks = marks_of(report);
  const double ridge = roof.flops_per_second / roof.bytes_per_second;
  std::vector<double> intensities{ridge}, rates{roof.flops_per_second};
  for (const Mark& mark : marks) {
    intensities.push_back(mark.intensity());
    rates.push_back(mark.rate());
  }
  const LogAxis x(std::ranges::min(intensities) / 3, std::ranges::max(intensities) * 3, 100, 690);
  const LogAxis y(std::min(std::ranges::min(rates) / 1.5, x.lowest() * roof.bytes_per_second),
                  std::ranges::max(rates) * 1.5, 400, 50);

  constexpr int legend_top = 475, legend_line = 20;
  std::string svg =
      fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{0}" viewBox="0 0 720 {0}" )"
                  R"(font-family="sans-serif" font-size="13">)"
                  "\n"
                  R"(<rect width="720" height="{0}" fill="white"/>)"
                  "\n",
                  legend_top + legend_line * marks.size());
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
  label(x.stop - 4, peak - 8, "end", concat(with_prefix(roof.flops_per_second, "flop/s"), " in ", roof.dtype));
  label(x(ridge) - 14, peak, "end", with_prefix(roof.bytes_per_second, "B/s"));
  const auto dot = [&](double at_x, double at_y, const Mark& mark) {
    svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="5" fill="{}" fill-opacity="0.8"/>)"
                       "\n",
                       at_x, at_y, mark.colour);
  };
  std::vector<std::pair<double, double>> taken;
  for (const Mark& mark : marks) {
    const double at_x = x(mark.intensity()), at_y = y(mark.rate());
    // Keys move down until they are clear of each other, and a line leads back to their dots.
    std::pair place(at_x + 24, at_y + 4);
    const auto is_near = [&](const auto& other) {
      return std::abs(other.first - place.first) < 26 && std::abs(other.second - place.second) < 13;
    };
    while (std::ranges::any_of(taken, is_near)) place.second += 4;
    const double line = legend_top + legend_line * static_cast<double>(taken.size());
    taken.push_back(place);
    grid_line(at_x, at_y, place.first - 2, place.second - 4);
    dot(at_x, at_y, mark);
    label(place.first, place.second, "start", mark.key);
    dot(100, line - 4, mark);
    label(112, line, "start", mark.key);
    label(
        142, line, "start",
        fmt::format("{}: {:.0f}% of the roof, {:.0f}% of the time{}", mark.row->name, 100 * mark.row->fraction_of(roof),
                    100 * mark.row->seconds / report.total.seconds, mark.row->flops > 0 ? "" : "; it has no flops"));
  }
  label(395, 445, "middle", "flops per byte");
  label(395, 28, "middle", concat("Roofline of ", report.device.model(), ", at ", size_text(report.size)));
  return svg + "</svg>\n";
}

}  // namespace weft::tool
