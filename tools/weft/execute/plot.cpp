#include "tools/weft/execute/plot.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "tools/weft/subject/subject.hpp"
#include "weft/runtime/files/colour_map.hpp"

namespace weft::tool {
namespace {

Scalar value_at(const Buffer& buffer, const Index& element) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, buffer.address(element), size_of(buffer.dtype));
  return Scalar::from_bits(buffer.dtype, bits);
}

/// Each pixel is the mean of the cells under it, so a NaN cannot hide between two.
struct Picture {
  std::vector<std::vector<double>> rows{};  ///< the top one first
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
};

Picture picture_of(const Buffer& buffer, const Box& slice, const std::vector<int>& along, std::int64_t widest) {
  const std::int64_t across = along.empty() ? 1 : slice.extent(along[0]);
  const std::int64_t up = along.size() < 2 ? 1 : slice.extent(along[1]);
  const double zoom = std::min(static_cast<double>(widest) / static_cast<double>(std::max(across, up)), 2.0);
  const auto pixels = [&](std::int64_t cells) {
    return std::max<std::int64_t>(
        static_cast<std::int64_t>(static_cast<double>(cells) * (zoom < 1 ? zoom : std::floor(zoom))), 2);
  };
  const auto cells_under = [](std::int64_t pixel, std::int64_t count, std::int64_t cells) {
    return std::pair(pixel * cells / count, std::max((pixel + 1) * cells / count, pixel * cells / count + 1));
  };
  Picture picture{std::vector(pixels(up), std::vector<double>(pixels(across)))};
  Index element = slice.lower;
  for (std::int64_t row = 0; row < pixels(up); ++row) {
    for (std::int64_t column = 0; column < pixels(across); ++column) {
      const auto [left, right] = cells_under(column, pixels(across), across);
      const auto [bottom, top] = cells_under(pixels(up) - 1 - row, pixels(up), up);
      for (std::int64_t cell = 0, count = (right - left) * (top - bottom); cell < count; ++cell) {
        if (!along.empty()) element[along[0]] = slice.lower[along[0]] + left + cell % (right - left);
        if (along.size() > 1) element[along[1]] = slice.lower[along[1]] + bottom + cell / (right - left);
        const auto value = value_at(buffer, element).as<double>();
        picture.rows[row][column] += value / static_cast<double>(count);
        if (!std::isfinite(value)) continue;
        picture.lowest = std::min(picture.lowest, value);
        picture.highest = std::max(picture.highest, value);
      }
    }
  }
  return picture;
}

/// One character, which shows two pixels.
std::string glyph(const Picture& picture, double upper, double lower, bool in_colour) {
  if (in_colour) {
    const detail::Colour above = detail::colour_of(upper, picture.lowest, picture.highest);
    const detail::Colour below = detail::colour_of(lower, picture.lowest, picture.highest);
    return fmt::format("\x1b[38;2;{};{};{};48;2;{};{};{}m▀", above.red, above.green, above.blue, below.red, below.green,
                       below.blue);
  }
  constexpr std::string_view shades = ".:-=+*#%@";
  const double mean = upper / 2 + lower / 2;
  if (std::isnan(mean)) return "?";
  const double part = picture.highest > picture.lowest
                          ? (mean / 2 - picture.lowest / 2) / (picture.highest / 2 - picture.lowest / 2)
                          : 0.5;
  return {shades[static_cast<std::size_t>(std::clamp(part * shades.size(), 0.0, shades.size() - 1.0))]};
}

}  // namespace

PlotRequest::PlotRequest(const std::string& text) : name(text) {
  const std::size_t opening = text.rfind('[');
  if (!text.ends_with(']') || opening == std::string::npos) return;
  name = text.substr(0, opening);
  subscripts = text.substr(opening + 1, text.size() - opening - 2);
  std::erase(subscripts, ' ');
}

Box PlotRequest::slice_of(const Box& elements, int rank) const {
  Box slice = elements;
  if (slice.empty()) fail("field ", quote(name), " has no cells to plot");
  const std::vector<std::string> parts = detail::text::split_names(subscripts);
  const auto refuse = [&] {
    fail("a slice of ", quote(name), ", whose shape is ", elements.shape(), ", needs ':' or an index for each ",
         "dimension, and at most two ':', but is ", quote("[" + subscripts + "]"));
  };
  if (!subscripts.empty() && (std::ssize(parts) != slice.rank() || std::ranges::count(parts, ":") > 2)) refuse();
  for (int d = 0; d < slice.rank(); ++d) {
    if (subscripts.empty() ? d < std::min(rank, 2) : parts[d] == ":") continue;
    std::int64_t index = d < rank ? slice.extent(d) / 2 : 0;
    if (!subscripts.empty()) {
      const char* end = parts[d].data() + parts[d].size();
      if (std::from_chars(parts[d].data(), end, index) != std::from_chars_result{end, {}}) refuse();
      if (index < -slice.extent(d) || index >= slice.extent(d)) refuse();
    }
    slice.lower[d] += index < 0 ? index + slice.extent(d) : index;
    slice.upper[d] = slice.lower[d] + 1;
  }
  return slice;
}

std::vector<int> PlotRequest::free_dimensions() const {
  if (subscripts.empty()) return {0, 1};
  const std::vector<std::string> parts = detail::text::split_names(subscripts);
  std::vector<int> dimensions;
  for (int d = 0; d < std::ssize(parts); ++d) {
    if (parts[d] == ":") dimensions.push_back(d);
  }
  return dimensions;
}

std::string plot(const std::string& name, const Buffer& buffer, const Box& slice) {
  const bool in_colour = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
  std::int64_t widest = 64;
  if (winsize window{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 8) {
    widest = std::min<std::int64_t>(widest, window.ws_col - 1);
  }
  std::vector<int> along;
  std::vector<std::string> subscripts;
  for (int d = 0; d < slice.rank(); ++d) {
    if (slice.extent(d) > 1) along.push_back(d);
    subscripts.push_back(slice.extent(d) > 1 ? ":" : concat(slice.lower[d]));
  }
  const Picture picture = picture_of(buffer, slice, along, widest);
  const std::string line_end = in_colour ? "\x1b[0m" : "";

  std::string text = fmt::format("{}[{}]", name, fmt::join(subscripts, ", "));
  for (std::size_t k = 0; k < along.size(); ++k)
    text += concat(", axis ", along[k], k == 0 ? " to the right" : " upwards");
  text += '\n';
  for (std::size_t row = 0; row < picture.rows.size(); row += 2) {
    const std::vector<double>& lower = picture.rows[std::min(row + 1, picture.rows.size() - 1)];
    for (std::size_t column = 0; column < lower.size(); ++column) {
      text += glyph(picture, picture.rows[row][column], lower[column], in_colour);
    }
    text += line_end + '\n';
  }
  if (picture.lowest > picture.highest) return text + "no value is finite\n";
  constexpr int samples = 9;
  text += fmt::format("{:.6g} ", picture.lowest);
  for (int k = 0; k < samples; ++k) {
    const double value = std::lerp(picture.lowest, picture.highest, (k + 0.5) / samples);
    text += glyph(picture, value, value, in_colour);
  }
  return text + fmt::format("{} {:.6g}\n", line_end, picture.highest);
}

}  // namespace weft::tool
