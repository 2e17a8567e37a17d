#include "weft/runtime/memory/copy.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <optional>
#include <vector>

#include "weft/runtime/gpu/gpu.hpp"
#include "weft/runtime/machine.hpp"
#include "weft/runtime/memory/host_memory.hpp"
#include "weft/runtime/memory/layout.hpp"

namespace weft::detail {
namespace {

// Steps are in bytes.
struct CopyLoop {
  std::int64_t count = 1;
  std::int64_t to_step = 0;
  std::int64_t from_step = 0;
};

// A copy as loops, innermost first, around a contiguous run. There is at least one loop.
struct CopyNest {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::int64_t run = 0;
  std::vector<CopyLoop> loops{};

  // How often the innermost loop runs.
  [[nodiscard]] std::int64_t passes() const {
    std::int64_t product = 1;
    for (std::size_t level = 1; level < loops.size(); ++level) product *= loops[level].count;
    return product;
  }

  [[nodiscard]] std::pair<std::byte*, const std::byte*> start_of(std::int64_t pass) const {
    std::pair start{to, from};
    for (std::size_t level = 1; level < loops.size(); ++level) {
      start.first += pass % loops[level].count * loops[level].to_step;
      start.second += pass % loops[level].count * loops[level].from_step;
      pass /= loops[level].count;
    }
    return start;
  }
};

// The loops go up through the destination's memory, and those that continue each other are merged.
CopyNest nest_for(const Buffer& to, const Buffer& from) {
  CopyNest nest{static_cast<std::byte*>(to.data), static_cast<const std::byte*>(from.data), size_of(to.dtype)};
  std::vector<CopyLoop> loops;
  for (int dimension = 0; dimension < to.dimensions(); ++dimension) {
    if (to.box.extent(dimension) == 1) continue;
    CopyLoop loop{to.box.extent(dimension), to.strides[dimension] * nest.run, from.strides[dimension] * nest.run};
    if (loop.to_step < 0) {
      nest.to += (loop.count - 1) * loop.to_step;
      nest.from += (loop.count - 1) * loop.from_step;
      loop = {loop.count, -loop.to_step, -loop.from_step};
    }
    loops.push_back(loop);
  }
  std::ranges::sort(loops, {}, &CopyLoop::to_step);

  for (const CopyLoop& loop : loops) {
    CopyLoop* inner = nest.loops.empty() ? nullptr : &nest.loops.back();
    if (inner == nullptr && loop.to_step == nest.run && loop.from_step == nest.run) {
      nest.run *= loop.count;
    } else if (inner != nullptr && loop.to_step == inner->count * inner->to_step &&
               loop.from_step == inner->count * inner->from_step) {
      inner->count *= loop.count;
    } else {
      nest.loops.push_back(loop);
    }
  }
  if (nest.loops.empty()) nest.loops.push_back({1, nest.run, nest.run});
  return nest;
}

// With `Bytes` known, a run is a single move.
template <std::size_t Bytes>
void copy_runs(const CopyNest& nest) {
  const CopyLoop inner = nest.loops.front();
  const std::size_t bytes = Bytes > 0 ? Bytes : static_cast<std::size_t>(nest.run);
  const std::int64_t passes = nest.passes();
  const auto copy_pass = [&](std::int64_t pass, std::int64_t first, std::int64_t end) {
    const auto [to, from] = nest.start_of(pass);
    for (std::int64_t i = first; i < end; ++i) std::memcpy(to + i * inner.to_step, from + i * inner.from_step, bytes);
  };
  constexpr std::int64_t worth_threads = std::int64_t{1} << 20;
  // Long passes are cut, since an array of two axes has only one.
  const std::int64_t cuts = std::clamp<std::int64_t>(inner.count * nest.run / worth_threads, 1, inner.count);
  if (passes * cuts == 1 || passes * inner.count * nest.run < worth_threads) {
    for (std::int64_t pass = 0; pass < passes; ++pass) copy_pass(pass, 0, inner.count);
    return;
  }
#pragma omp parallel for schedule(static) num_threads(default_threads())
  for (std::int64_t piece = 0; piece < passes * cuts; ++piece)
    copy_pass(piece / cuts, inner.count * (piece % cuts) / cuts, inner.count * (piece % cuts + 1) / cuts);
}

void copy_on_host(const Buffer& to, const Buffer& from) {
  const CopyNest nest = nest_for(to, from);
  switch (nest.run) {
    case 4: copy_runs<4>(nest); break;
    case 8: copy_runs<8>(nest); break;
    default: copy_runs<0>(nest);
  }
}

// Each pass is a call of the driver, so a much longer loop goes innermost, as for a thin face.
CopyNest with_fewest_passes(CopyNest nest) {
  const auto rows_in_call = [&](const CopyLoop& loop) {
    constexpr std::int64_t longest_pitch = std::numeric_limits<std::int32_t>::max();
    const auto [least, most] = std::minmax(loop.to_step, loop.from_step);
    return least >= nest.run && most <= longest_pitch ? loop.count : 0;
  };
  CopyLoop& longest = *std::ranges::max_element(nest.loops, {}, rows_in_call);
  if (rows_in_call(longest) > 4 * rows_in_call(nest.loops.front())) std::swap(nest.loops.front(), longest);
  return nest;
}

void copy_with_gpu(Device device, CopyKind kind, const CopyNest& any_nest) {
  const Gpu& gpu = Gpu::of(device);
  const CopyNest nest = with_fewest_passes(any_nest);
  const CopyLoop rows = nest.loops.front();
  const auto size = [](std::int64_t number) { return static_cast<std::size_t>(number); };
  const bool pitched = rows.to_step >= nest.run && rows.from_step >= nest.run;
  for (std::int64_t pass = 0; pass < nest.passes(); ++pass) {
    const auto [to, from] = nest.start_of(pass);
    if (pitched) {
      gpu.copy({kind, to, from, size(nest.run), size(rows.count), size(rows.to_step), size(rows.from_step)},
               gpu.stream());
      continue;
    }
    for (std::int64_t row = 0; row < rows.count; ++row) {
      gpu.copy({kind, to + row * rows.to_step, from + row * rows.from_step, size(nest.run)}, gpu.stream());
    }
  }
  gpu.synchronize(gpu.stream());
}

// Host memory with a buffer's elements in the same order and directions, but without its gaps.
class Staging {
 public:
  explicit Staging(const Buffer& like)
      : memory_(static_cast<std::size_t>(like.box.cells() * size_of(like.dtype))), buffer_(like) {
    std::vector<int> order(like.dimensions());
    for (int dimension = 0; dimension < like.dimensions(); ++dimension) order[dimension] = dimension;
    std::ranges::sort(order, {}, [&](int dimension) { return std::abs(like.strides[dimension]); });

    std::int64_t stride = 1;
    std::int64_t first = 0;
    for (const int dimension : order) {
      const bool reversed = like.strides[dimension] < 0;
      buffer_.strides[dimension] = reversed ? -stride : stride;
      if (reversed) first += (like.box.extent(dimension) - 1) * stride;
      stride *= like.box.extent(dimension);
    }
    buffer_.data = memory_.data() + first * size_of(like.dtype);
  }

  [[nodiscard]] const Buffer& buffer() const { return buffer_; }

 private:
  HostMemory memory_;
  Buffer buffer_;
};

// Copy engines are slow on single elements, and on many calls of a few short rows each.
bool suits_gpu(const CopyNest& nest, DType dtype) {
  const CopyLoop rows = nest.loops.front();
  const bool few_calls = nest.passes() == 1 || rows.count * nest.run >= 4096;
  return nest.run > size_of(dtype) && rows.from_step >= nest.run && few_calls;
}

// Only the sides that are on a GPU are staged.
void copy_through_staging(const View& to, const View& from) {
  std::optional<Staging> downloaded;
  if (!from.device().is_host()) {
    downloaded.emplace(from.buffer());
    copy_with_gpu(from.device(), CopyKind::download, nest_for(downloaded->buffer(), from.buffer()));
  }
  const Buffer& source = downloaded ? downloaded->buffer() : from.buffer();
  if (to.device().is_host()) {
    copy_on_host(to.buffer(), source);
    return;
  }
  const Staging packed(to.buffer());
  copy_on_host(packed.buffer(), source);
  copy_with_gpu(to.device(), CopyKind::upload, nest_for(to.buffer(), packed.buffer()));
}

View packed_view(const std::vector<std::byte>& packed, const View& like, const Box& elements) {
  return {Buffer{const_cast<std::byte*>(packed.data()), like.dtype(), elements,
                 dense_strides(elements.shape(), Order::Fortran), Index::filled(elements.rank(), 0)},
          like.rank()};
}

}  // namespace

void copy_elements(const View& to, const View& from) {
  if (to.buffer().box.empty()) return;
  const bool to_host = to.device().is_host();
  const bool from_host = from.device().is_host();
  const bool one_gpu = to_host != from_host || (!to_host && to.device() == from.device());
  const CopyNest nest = nest_for(to.buffer(), from.buffer());
  if (!one_gpu || !suits_gpu(nest, to.dtype())) {
    copy_through_staging(to, from);
  } else if (to_host) {
    copy_with_gpu(from.device(), CopyKind::download, nest);
  } else {
    copy_with_gpu(to.device(), from_host ? CopyKind::upload : CopyKind::on_device, nest);
  }
}

View part_of(const View& view, const Box& elements) {
  Buffer part = view.buffer();
  if (!elements.empty()) part.data = part.address(elements.lower);
  part.box = elements;
  part.ghost = Index::filled(elements.rank(), 0);
  return {part, view.rank(), view.device()};
}

std::vector<std::byte> packed_elements(const View& view, const Box& elements) {
  std::vector<std::byte> packed(elements.cells() * size_of(view.dtype()));
  if (!packed.empty()) copy_elements(packed_view(packed, view, elements), part_of(view, elements));
  return packed;
}

void unpack_elements(const View& view, const Box& elements, const std::vector<std::byte>& packed) {
  copy_elements(part_of(view, elements), packed_view(packed, view, elements));
}

View whole_span(const View& view) {
  const Buffer bytes{view.buffer().data, u8, {{0}, {span_bytes(view.buffer())}}, {1}, {0}, view.read_only()};
  return {bytes, 1, view.device()};
}

}  // namespace weft::detail
