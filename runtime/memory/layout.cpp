#include "weft/runtime/memory/layout.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

constexpr std::int64_t cache_line = 64;
constexpr std::int64_t gpu_segment = 128;
constexpr std::int64_t page_bytes = 4096;
constexpr std::int64_t small_array_bytes = std::int64_t{256} << 10;

std::int64_t next_multiple(std::int64_t value, std::int64_t unit) { return (value + unit - 1) / unit * unit; }

bool within_coordinates(std::int64_t value) { return value >= -limits::coordinate && value <= limits::coordinate; }

void check_components(std::string_view what, const Index& components) {
  const bool positive = std::ranges::all_of(components, [](std::int64_t count) { return count > 0; });
  if (!positive || components.size() > limits::component_axes || components.product() > limits::components) {
    fail(what, "'s 'components' are ", components, ": expected at most ", limits::component_axes,
         " positive numbers, and at most ", limits::components, " components in all");
  }
}

void check_axis(std::string_view what, int axis, std::int64_t extent, std::int64_t ghost, std::int64_t origin) {
  if (extent < 0) fail(what, "'s 'shape' cannot be negative, but it is ", extent, " on axis ", axis);
  if (ghost < 0) fail(what, "'s 'ghost' cannot be negative, but it is ", ghost, " on axis ", axis);
  if (!within_coordinates(extent) || !within_coordinates(ghost) || !within_coordinates(origin) ||
      !within_coordinates(origin - ghost) || !within_coordinates(origin + extent + ghost)) {
    fail(what, "'s 'shape' ", extent, ", 'ghost' ", ghost, " and 'origin' ", origin, " on axis ", axis,
         " give coordinates past the limit of ", limits::coordinate);
  }
}

// The dimensions from fastest to slowest. The first `row` of them make up a row, which has no gaps.
struct Nesting {
  Index order;
  int row = 0;
};

Nesting nesting_of(const Index& axis_order, int dimensions, Layout layout) {
  const int rank = axis_order.size();
  Nesting nesting{Index::filled(dimensions, 0), rank == 0 ? dimensions : 1};
  std::iota(nesting.order.begin(), nesting.order.end(), 0);
  std::ranges::copy(axis_order, nesting.order.begin());
  if (layout == Layout::Interleaved && rank > 0) {
    std::rotate(nesting.order.begin(), nesting.order.begin() + rank, nesting.order.end());
    std::reverse(nesting.order.begin(), nesting.order.end() - rank);
    nesting.row += dimensions - rank;
  }
  return nesting;
}

// Rows that lie a multiple of 1 KiB apart share a few cache sets, and their loads falsely wait for each other's stores.
std::int64_t padded_row(std::int64_t bytes, std::int64_t alignment) {
  const std::int64_t aligned = next_multiple(bytes, alignment);
  return aligned >= page_bytes / 2 && aligned % (page_bytes / 4) == 0 ? aligned + gpu_segment : aligned;
}

// An odd number of segments takes successive planes through all cache sets.
std::int64_t padded_plane(std::int64_t bytes) {
  return bytes < page_bytes ? bytes : next_multiple(bytes, gpu_segment) | gpu_segment;
}

Buffer with_rows_aligned(Buffer buffer, const Nesting& nesting, std::int64_t alignment) {
  const std::int64_t element = size_of(buffer.dtype);
  buffer.strides = Index::filled(buffer.dimensions(), 0);
  std::int64_t bytes = element;
  for (int level = 0; level < buffer.dimensions(); ++level) {
    const auto dimension = static_cast<int>(nesting.order[level]);
    if (level >= nesting.row) bytes = level == nesting.row ? padded_row(bytes, alignment) : padded_plane(bytes);
    buffer.strides[dimension] = bytes / element;
    bytes *= buffer.box.extent(dimension);
  }
  return buffer;
}

}  // namespace

Buffer describe_elements(std::string_view what, DType dtype, const Index& shape, const Index& components,
                         const PerAxis& ghost, const PerAxis& origin) {
  const int rank = shape.size();
  if (rank > limits::axes) fail(what, "'s 'shape' ", shape, " has ", rank, " axes, but the limit is ", limits::axes);
  if (!ghost.fits_rank(rank)) fail(what, "'s 'ghost' must be one number, or one for each axis of the shape ", shape);
  if (!origin.fits_rank(rank)) fail(what, "'s 'origin' must be one number, or one for each axis of the shape ", shape);
  check_components(what, components);

  Buffer buffer{.dtype = dtype};
  double bytes = size_of(dtype);
  const auto add_dimension = [&](std::int64_t first, std::int64_t extent, std::int64_t layers) {
    buffer.box.lower.push_back(first - layers);
    buffer.box.upper.push_back(first + extent + layers);
    buffer.ghost.push_back(layers);
    bytes *= static_cast<double>(std::max<std::int64_t>(extent + 2 * layers, 1));
  };
  for (int axis = 0; axis < rank; ++axis) {
    check_axis(what, axis, shape[axis], ghost[axis], origin[axis]);
    add_dimension(origin[axis], shape[axis], ghost[axis]);
  }
  for (const std::int64_t count : components) add_dimension(0, count, 0);
  if (bytes > static_cast<double>(largest_bytes)) {
    fail(what, " of 'shape' ", shape, " would take ", bytes, " bytes, but the limit is ", largest_bytes);
  }
  return buffer;
}

std::pair<Index, Index> split_components(std::string_view what, const Index& extents, int component_axes) {
  if (component_axes < 0 || component_axes > extents.size()) {
    fail(what, " of shape ", extents, " cannot have ", component_axes, " 'component_axes'");
  }
  std::pair<Index, Index> parts;
  for (int dimension = 0; dimension < extents.size(); ++dimension) {
    (dimension < extents.size() - component_axes ? parts.first : parts.second).push_back(extents[dimension]);
  }
  return parts;
}

Index dense_strides(const Index& extents, Order order) {
  Index strides = extents;
  std::int64_t stride = 1;
  for (int level = 0; level < extents.size(); ++level) {
    const int dimension = order == Order::Fortran ? level : extents.size() - 1 - level;
    strides[dimension] = stride;
    stride *= std::max<std::int64_t>(extents[dimension], 1);
  }
  return strides;
}

Index padded_strides(const Buffer& elements, const Index& axis_order, Layout layout) {
  if (elements.box.empty()) return dense_strides(elements.box.shape(), Order::Fortran);
  const Nesting nesting = nesting_of(axis_order, elements.dimensions(), layout);
  const Buffer packed = with_rows_aligned(elements, nesting, 1);
  const Buffer for_host = with_rows_aligned(elements, nesting, cache_line);
  const auto bytes = [](const Buffer& buffer) { return static_cast<double>(span_bytes(buffer)); };

  // Short rows stay packed: padding them would waste more bandwidth than alignment saves.
  const double growth = span_bytes(for_host) <= 4 * small_array_bytes ? 2 : 1.25;
  if (bytes(for_host) > growth * bytes(packed)) return packed.strides;

  const Buffer for_gpu = with_rows_aligned(elements, nesting, gpu_segment);
  const double payload = static_cast<double>(elements.interior().cells()) * size_of(elements.dtype);
  // Deep halos pass the bound on their own; then the wider alignment need only be cheap.
  const bool affordable = bytes(for_gpu) <= 1.15 * payload ||
                          (bytes(for_host) > 1.15 * payload && bytes(for_gpu) <= 1.07 * bytes(for_host));
  return affordable ? for_gpu.strides : for_host.strides;
}

bool is_dense(const Buffer& buffer) {
  std::int64_t expected = 1;
  const std::int64_t elements = buffer.box.cells();
  while (expected < elements) {
    int dimension = 0;
    while (dimension < buffer.dimensions() &&
           (buffer.strides[dimension] != expected || buffer.box.extent(dimension) == 1)) {
      ++dimension;
    }
    if (dimension == buffer.dimensions()) return false;
    expected *= buffer.box.extent(dimension);
  }
  return elements > 0 && std::ranges::all_of(buffer.strides, [](std::int64_t stride) { return stride >= 0; });
}

std::int64_t span_bytes(const Buffer& buffer) {
  if (buffer.box.empty()) return 0;
  std::int64_t elements = 1;
  for (int dimension = 0; dimension < buffer.dimensions(); ++dimension) {
    elements += (buffer.box.extent(dimension) - 1) * buffer.strides[dimension];
  }
  return elements * size_of(buffer.dtype);
}

std::int64_t lead_bytes(const Buffer& buffer) {
  const std::int64_t bytes = span_bytes(buffer);
  if (bytes == 0) return 0;
  const std::int64_t before_interior =
      std::inner_product(buffer.ghost.begin(), buffer.ghost.end(), buffer.strides.begin(), std::int64_t{0}) *
      size_of(buffer.dtype);
  const std::int64_t to_align = next_multiple(before_interior, gpu_segment) - before_interior;
  if (bytes < small_array_bytes) return to_align;

  // 43 is odd and about a third past a page, so a few arrays in a row lie far apart both in a page and in L2.
  static std::atomic<std::int64_t> arrays = 0;
  const std::int64_t period = bytes < 16 * small_array_bytes ? page_bytes : 16 * page_bytes;
  return to_align + arrays.fetch_add(1, std::memory_order_relaxed) * 43 * gpu_segment % period;
}

}  // namespace weft::detail
