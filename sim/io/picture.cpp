#include "weft/sim/io/picture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "weft/ir/core/message.hpp"
#include "weft/sim/io/canvas.hpp"
#include "weft/sim/io/element_values.hpp"

namespace weft::detail {
namespace {

constexpr std::int64_t longest_side = 16384;  // in pixels

using Range = std::pair<double, double>;

/// The elements that the picture shows.
Box slice_of(const SharedArray& array, const io::PictureOptions& options) {
  const int rank = array.whole.rank();
  const auto is_axis = [&](int axis) { return axis >= 0 && axis < rank; };
  if (!is_axis(options.across) || !is_axis(options.up) || options.across == options.up) {
    fail("'across' and 'up' must be two of the ", rank, " axes of ", quote(array.name), ", but are ", options.across,
         " and ", options.up);
  }
  if (!options.at.empty() && options.at.size() != rank - 2) {
    fail("'at' needs a coordinate for each of the ", rank - 2, " other axes of ", quote(array.name), ", but is ",
         options.at);
  }
  const Index components = array.array.components();
  if (!options.component.empty() && options.component.size() != components.size()) {
    fail(quote(array.name), " has the components ", components, ", so 'component' cannot be ", options.component);
  }
  Box slice = array.elements(array.whole);
  if (slice.empty()) fail(quote(array.name), " has no cells to draw");
  const auto pick = [&](int dimension, std::int64_t value, const char* option) {
    if (value < slice.lower[dimension] || value >= slice.upper[dimension]) {
      fail(quote(option), " holds ", value, ", but in ", quote(array.name), " it runs from ", slice.lower[dimension],
           " to ", slice.upper[dimension] - 1);
    }
    slice.lower[dimension] = value;
    slice.upper[dimension] = value + 1;
  };
  for (int axis = 0, other = 0; axis < rank; ++axis) {
    if (axis == options.across || axis == options.up) continue;
    pick(axis, options.at.empty() ? slice.lower[axis] + slice.extent(axis) / 2 : options.at[other++], "at");
  }
  for (int k = 0; k < options.component.size(); ++k) pick(rank + k, options.component[k], "component");
  return slice;
}

Range finite_extremes(const std::vector<double>& values) {
  std::optional<Range> range;
  for (const double value : values) {
    if (std::isfinite(value))
      range = range ? Range(std::min(range->first, value), std::max(range->second, value)) : Range(value, value);
  }
  return range.value_or(Range{});
}

/// From the lowest up, with as many digits as tell them apart.
std::vector<std::string> scale_labels(Range range) {
  constexpr int count = 5;
  std::vector<std::string> labels(count);
  for (int digits = 4; digits <= 17; ++digits) {
    for (int k = 0; k < count; ++k)
      labels[k] = fmt::format("{:.{}g}", std::lerp(range.first, range.second, k / (count - 1.0)), digits);
    if (range.first == range.second || std::ranges::adjacent_find(labels) == labels.end()) break;
  }
  return labels;
}

/// A canvas with room for the slice in its upper left corner, and the scale to the right of that.
Canvas canvas_with_scale(int width, int height, Range range) {
  constexpr int gap = 8;
  constexpr int bar_width = 16;
  constexpr int margin = Canvas::letter_height / 2 + 2;
  const std::vector<std::string> labels = scale_labels(range);
  const int letters = static_cast<int>(std::ranges::max(labels, {}, &std::string::size).size());
  const int bar_height = std::max(height, 128) - 2 * margin;
  const int bar_end = width + gap + bar_width;
  Canvas canvas(bar_end + 2 * gap + letters * Canvas::letter_width, bar_height + 2 * margin);
  for (int row = 0; row < bar_height; ++row) {
    const double value = std::lerp(range.second, range.first, row / (bar_height - 1.0));
    canvas.fill(width + gap, margin + row, bar_width, 1, colour_of(value, range.first, range.second));
  }
  const int last = static_cast<int>(labels.size()) - 1;
  for (int k = 0; k <= last; ++k) {
    const int y = margin + (bar_height - 1) * (last - k) / last;
    canvas.fill(bar_end, y, gap / 2, 1, {});
    canvas.write_number(bar_end + gap, y - Canvas::letter_height / 2, labels[k]);
  }
  return canvas;
}

}  // namespace

void save_picture(Peers& peers, const std::string& path, const SharedArray& array, const io::PictureOptions& options) {
  const Box slice = slice_of(array, options);
  const std::int64_t columns = slice.extent(options.across);
  const std::int64_t rows = slice.extent(options.up);
  const std::int64_t longer = std::max(columns, rows);
  const std::int64_t zoom = options.zoom.value_or(std::max<std::int64_t>(512 / longer, 1));
  if (zoom < 1 || longer > longest_side / zoom) {
    fail("the sides of a picture have from 1 to ", longest_side, " pixels, but ", quote(array.name), " has ", columns,
         " by ", rows, " cells and 'zoom' is ", zoom);
  }
  if (options.range && (!std::isfinite(options.range->first) || !std::isfinite(options.range->second) ||
                        options.range->first >= options.range->second)) {
    fail("'range' needs two finite numbers in rising order, but is ", options.range->first, " to ",
         options.range->second);
  }

  const std::int64_t components = slice.cells() / (columns * rows);
  const bool takes_length = options.component.empty() && !array.array.components().empty();
  std::vector<double> values;
  stream_out(peers, array, slice, StreamOrder::interleaved, [&](const Box& /*block*/, std::span<char> bytes) {
    const std::vector<double> elements = element_values<double>(array.array.dtype(), bytes);
    for (auto cell = elements.begin(); cell != elements.end(); cell += components) {
      const auto lengthen = [](double length, double value) { return std::hypot(length, value); };
      values.push_back(takes_length ? std::accumulate(cell, cell + components, 0.0, lengthen) : *cell);
    }
  });
  if (!peers.is_first()) return;

  const Range range = options.range ? *options.range : finite_extremes(values);
  Canvas canvas = canvas_with_scale(columns * zoom, rows * zoom, range);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      const double value = values[options.across < options.up ? row * columns + column : column * rows + row];
      canvas.fill(column * zoom, (rows - 1 - row) * zoom, zoom, zoom, colour_of(value, range.first, range.second));
    }
  }
  canvas.save_png(path);
}

}  // namespace weft::detail
