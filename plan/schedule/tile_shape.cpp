// Times are in the units of `arithmetic_cost`, for one cell and step. The constants were fitted to timings of the
// standard workloads; they need only rank the candidates.
#include "weft/plan/schedule/tile_shape.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "weft/plan/optimize/arithmetic_cost.hpp"
#include "weft/plan/ranks/shares.hpp"

namespace weft::detail {
namespace {

constexpr double cached_byte_time = 0.6;
constexpr double distant_byte_time = 0.8;
constexpr double reread_byte_time = 0.3;
constexpr double untiled_reread_byte_time =
    0.25;                               // untiled kernels get some of their layers from a distant cache again
constexpr double exposed_memory = 0.5;  // the share of memory's time that arithmetic does not hide
constexpr double exposed_memory_of_small_tiles = 0.25;
constexpr double handed_byte_time = 1.5;  // a copy to or from the memory that columns share
constexpr double short_copy_time = 400;
constexpr double part_call_time = 3000;
constexpr double late_finish = 0.3;  // in columns, for a large team

/// A row that tiles cut starts and ends with a masked vector, and restarts the prefetchers. So does a run of short
/// rows.
constexpr double cut_row_bytes = 768;

/// About 8 µs to wait for the neighbours in an exchange, and 2 µs for each of its messages. Their bytes are packed,
/// sent and unpacked.
constexpr double exchange_time = 160'000;
constexpr double message_time = 40'000;
constexpr double sent_byte_time = 6;

constexpr int most_chosen_steps = 32;

double real(std::int64_t value) { return static_cast<double>(value); }

/// Few cores cannot use up the bandwidth, and many share it. Where L3 is distant, each core gets less and there is
/// more.
double memory_byte_time(const CpuProperties& machine, int threads) {
  const double saturating_threads = machine.distant_l3 ? 7 : 3;
  return 2 * std::clamp(threads / saturating_threads, 1.0, 4.0);
}

/// Of one cell, if the windows were whole arrays.
double bytes_of_all(const ChainProfile& chain) {
  double bytes = chain.bytes_held;
  for (const WindowProfile& window : chain.windows) bytes += window.bytes;
  return bytes;
}

/// A time block finds part of the arrays in L3, unless they fill it.
double byte_time_of(const ChainProfile& chain, const CpuProperties& machine, int threads) {
  const double bytes = bytes_of_all(chain) * real(chain.extent.product());
  const double missed = std::clamp(bytes / cached_bytes(machine) - 1, 0.0, 1.0);
  return std::lerp(machine.distant_l3 ? distant_byte_time : cached_byte_time, memory_byte_time(machine, threads),
                   missed);
}

/// What one thread's tiles may keep in the caches. Large processors have several last levels, and tell the size of one.
double tile_budget(const CpuProperties& machine, int threads) {
  constexpr double least_share = 1.5 * (1 << 20);
  const double share = std::min(real(machine.l3_bytes), std::max(real(machine.l3_bytes) / threads, least_share));
  return real(machine.l2_bytes) + 0.5 * share;
}

class TileSearch {
 public:
  TileSearch(const ChainProfile& chain, const CpuProperties& machine, int processes)
      : chain_(chain),
        machine_(machine),
        threads_(machine.threads),
        budget_(tile_budget(machine, threads_)),
        byte_time_(byte_time_of(chain, machine, threads_ * processes)),
        cached_time_(overlapped(chain.operations, cached_byte_time * chain.bytes_apart)),
        shape_(Index::filled(chain.extent.size(), 0)) {}

  TileChoice run(int least_steps, int most_steps) {
    if (chain_.independent) {
      steps_ = std::max(least_steps, std::min(most_steps, most_chosen_steps));
      grow_independent_tile();
      consider(with_memory(chain_.bytes_tiled / steps_));
      return best_;
    }
    for (steps_ = least_steps; steps_ <= std::max(least_steps, std::min(most_steps, most_chosen_steps));
         steps_ += std::max(1, static_cast<int>(std::bit_floor(static_cast<unsigned>(steps_))) / 4)) {
      try_sizes(0);
    }
    if (!chain_.overlap.empty()) {
      steps_ = 1;
      overlaps_ = true;
      try_sizes(0);
    }
    slice_best();
    shrink_best();
    return best_;
  }

 private:
  /// Wide stencils in several kernels overflow a core's cache within one step of a tile, and each kernel would fetch
  /// its planes anew. In slices they share them, and a longer tile spreads the planes that a step starts with.
  void slice_best() {
    constexpr std::int64_t wide_skew = 4;
    const int march = chain_.axes.back();
    const std::int64_t skew = chain_.skew_per_step[march];
    if (best_.steps == 1 || chain_.bulk_kernels < 2 || shape_.size() < 3 || skew < wide_skew) return;
    double bytes = chain_.bytes_held;
    for (int axis = 0; axis < shape_.size(); ++axis)
      bytes *= real(best_.shape[axis] > 0 ? best_.shape[axis] + chain_.skew_per_step[axis] : chain_.extent[axis]);
    if (bytes <= real(machine_.l2_bytes)) return;
    best_.slice = TileSize::usual_slice;
    best_.shape[march] = std::min(std::max(best_.shape[march], 4 * skew), chain_.extent[march]);
  }

  /// The kernels of a single step share their arrays only in a tile that fits in the core's cache, if L3 is distant. A
  /// lone thread needs no columns to share out, so the search would give it wide ones. On Emerald Rapids, a V-cycle on
  /// 16 ranks took a third longer in those.
  void shrink_best() {
    const bool shares_arrays = chain_.bytes_apart - chain_.bytes_scratch > 2 * chain_.bytes_tiled;
    if (best_.steps > 1 || !machine_.distant_l3 || !shares_arrays) return;
    Index shape = best_.shape;
    for (const int axis : std::views::reverse(chain_.axes)) {
      if (axis == chain_.order[0]) continue;
      const std::int64_t least =
          2 * (axis == chain_.axes.back() ? 1 : std::max<std::int64_t>(chain_.skew_per_step[axis], 1));
      while (spilled(bytes_touched(shape)) > 0 && shape[axis] >= 2 * least) shape[axis] = (shape[axis] + 1) / 2;
    }
    if (bytes_touched(shape) <= real(machine_.l2_bytes)) best_.shape = shape;
  }

  /// By one step of a tile: its cells, their skew, and the layer that the kernels read beyond those.
  [[nodiscard]] double bytes_touched(const Index& shape) const {
    double bytes = chain_.bytes_held;
    for (int axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t extent = chain_.extent[axis];
      bytes *= real(shape[axis] > 0 ? std::min(shape[axis] + chain_.skew_per_step[axis] + 1, extent) : extent);
    }
    return bytes;
  }

  /// Fills half of a core's own cache, from the fastest axis on. Long runs in memory matter more than that bound.
  void grow_independent_tile() {
    double bytes = bytes_of_all(chain_) * real(chain_.extent.product());
    for (const int axis : chain_.axes) bytes /= real(chain_.extent[axis]);
    double tiles = 1;
    for (const int axis : chain_.axes) {
      const std::int64_t extent = chain_.extent[axis];
      const double shortest = axis != chain_.axes.front() ? 1
                              : axis == chain_.order[0]   ? std::clamp(budget_ / bytes, 64.0, 512.0)
                                                          : 16;
      double size = std::max(shortest, real(machine_.l2_bytes) / 2 / std::max(bytes, 1.0));
      if (axis == chain_.axes.back()) size = std::min(size, std::max(tiles * real(extent) / (2 * threads_), 1.0));
      const std::int64_t count = even_tile_count(extent, std::llround(size));
      const std::int64_t grain = axis == chain_.axes.front() && size >= 16 ? 16 : 1;  // whole vectors
      shape_[axis] = ((extent + count - 1) / count + grain - 1) / grain * grain;
      bytes *= real(shape_[axis]);
      tiles *= real(count);
    }
  }

  void try_sizes(std::size_t level) {
    if (level == chain_.axes.size()) {
      consider(skewed_time());
      return;
    }
    const int axis = chain_.axes[level];
    const std::int64_t extent = chain_.extent[axis];
    if (axis == chain_.axes.back()) {
      for (shape_[axis] = 1; shape_[axis] <= std::min<std::int64_t>(extent, 256); shape_[axis] *= 2)
        try_sizes(level + 1);
      return;
    }
    for (std::int64_t count = 1; count <= extent; count = next_count(count)) {
      shape_[axis] = (extent + count - 1) / count;
      try_sizes(level + 1);
    }
  }

  /// Where columns wait for each other, multiples of the team keep all of it busy to the end.
  [[nodiscard]] std::int64_t next_count(std::int64_t count) const {
    const std::int64_t team = overlaps_ ? 1 : threads_;
    return count < team ? std::min(2 * count, team) : count + std::max<std::int64_t>(count / team / 4, 1) * team;
  }

  struct WindowCost {
    double held = 0;
    double held_by_step = 0;
    double hand_over_time = 0;  ///< for one cell
  };

  [[nodiscard]] WindowCost window_cost() const {
    const int march = chain_.axes.back();
    WindowCost cost;
    for (const WindowProfile& window : chain_.windows) {
      double bytes = window.bytes;
      for (int axis = 0; axis < shape_.size(); ++axis) {
        const double extent = real(chain_.extent[axis]);
        const double size = shape_[axis] == 0 ? extent : real(shape_[axis]);
        bytes *= std::min(extent, size + real(window.depth[axis]));
        if (overlaps_ || axis == march || size >= extent || window.depth[axis] == 0) continue;
        const double short_rows = axis == chain_.order[0] ? short_copy_time * window.components : 0;
        cost.hand_over_time += 2 * (handed_byte_time * window.bytes * real(window.depth[axis]) + short_rows) / size;
      }
      cost.held_by_step += bytes;
      cost.held += bytes * (window.depth[march] > 0 ? steps_ : 1);
    }
    return cost;
  }

  [[nodiscard]] double skewed_time() const {
    const int march = chain_.axes.back();
    double cells = 1;
    double held = chain_.bytes_held;
    double held_by_step = chain_.bytes_held;
    double columns = 1;
    double passes = 1.0 / steps_;  // over memory, for each step
    double cut_rows = 0;
    double waits = 0;  // the share of a column that depends on the one before it
    for (int axis = 0; axis < shape_.size(); ++axis) {
      const double extent = real(chain_.extent[axis]);
      const double skew = real(chain_.skew_per_step[axis]);
      const double count = shape_[axis] == 0 ? 1 : real(even_tile_count(chain_.extent[axis], shape_[axis]));
      const double size = extent / count;
      cells *= size;
      held *= std::min(extent, axis == march ? size + (steps_ + 1) * skew : size + 2 * skew);
      held_by_step *= std::min(extent, size + 2 * skew);
      if (axis == march || count == 1) continue;
      columns *= count;
      // What a column's skew takes from the one before it was there a whole column ago.
      passes += skew / size;
      waits = std::max(waits, std::min(1.0, steps_ * skew / size));
      if (axis == chain_.order[0]) cut_rows = cut_row_bytes / (8 * size);
      if (axis == chain_.order[1])
        passes += cut_row_bytes / (8 * size * real(chain_.extent[static_cast<int>(chain_.order[0])])) / steps_;
    }
    const WindowCost windows = window_cost();
    held += windows.held;
    held_by_step += windows.held_by_step;
    const double spill_time = (machine_.distant_l3 ? distant_byte_time : reread_byte_time) * chain_.bytes_scratch;
    const double byte_time = cached_byte_time * chain_.bytes_apart + spill_time * spilled(held_by_step);
    double cached_time = overlapped(chain_.operations, byte_time) * (1 + cut_rows) + windows.hand_over_time;
    if (machine_.distant_l3) {
      // A step finds in the core's own cache what the step before it left there, but not what the last tile did.
      const double layers = real(chain_.skew_per_step[march]) / real(shape_[march]);
      const double fetched = passes + spilled(held) * layers + spilled(held_by_step);
      cached_time = overlapped(cached_time, distant_byte_time * chain_.bytes_tiled * fetched);
    }
    // Beyond the budget, more and more steps find their data gone.
    passes += std::max(0.0, 1 - budget_ / held);
    const double length = real(chain_.extent[march] + steps_ * chain_.skew_per_step[march]) / real(shape_[march]);
    // Columns and cores differ a little, so the last to finish keeps the others waiting.
    const double rounds = std::ceil(columns / threads_) + late_finish * (1 - 1.0 / threads_);
    const double busy = columns * length / (threads_ * (rounds * length + std::min<double>(columns, threads_) - 1));
    // Tiles at a column's ends are partly empty, so neighbours that are out of step there wait for each other.
    const double ramp = 1 - real(chain_.extent[march]) / (length * real(shape_[march]));
    const double waiting = ramp * waits * (1 - 1.0 / threads_) / 2;
    const bool shares_fetches = overlaps_ && fetches_next_tile(windows.held, chain_.bytes_held * cells, machine_);
    const double exposed = shares_fetches ? exposed_memory_of_small_tiles : exposed_memory;
    const double work = cached_time + reread_byte_time * chain_.bytes_reread / real(shape_[march]) +
                        part_call_time * chain_.kernels / cells + exposed * byte_time_ * chain_.bytes_tiled * passes;
    return overlaps_ ? work * overlapped_cells() : work * (1 + chain_.repeated * (steps_ - 1)) / (busy * (1 - waiting));
  }

  /// For each cell that is needed. A thread starts anew in each column of its slab, and where it helps another.
  [[nodiscard]] double overlapped_cells() const {
    constexpr double starts_of_a_thread = 2;
    double cells = 1;
    for (const int axis : chain_.axes) {
      const double edges = axis == chain_.axes.back() ? starts_of_a_thread * (threads_ - 1)
                                                      : real(even_tile_count(chain_.extent[axis], shape_[axis]) - 1);
      cells *= 1 + chain_.overlap[axis] * edges / real(chain_.extent[axis]);
    }
    return cells;
  }

  /// The share of so many bytes that a core's own cache has lost when they are needed again.
  [[nodiscard]] double spilled(double bytes) const {
    return std::clamp(bytes / (0.7 * real(machine_.l2_bytes)) - 1, 0.0, 1.0);
  }

  [[nodiscard]] double with_memory(double bytes) const {
    return std::max(byte_time_ * bytes, cached_time_ + exposed_memory * byte_time_ * bytes);
  }

  /// For one cell. All the threads of a rank wait.
  [[nodiscard]] double time_of_exchanges(double exchanges, double messages, double bytes) const {
    return (exchange_time * exchanges + message_time * messages + sent_byte_time * bytes) * threads_ /
           real(chain_.extent.product());
  }

  void consider(double time) {
    const HaloCost& halo = chain_.halo;
    time *= 1 + halo.repeated + halo.growth * (steps_ - 1) / 2;
    time += time_of_exchanges(std::min(halo.messages, 1.0) / steps_, halo.messages / steps_, halo.bytes);
    const bool rereads = machine_.distant_l3 && !chain_.independent;
    const double untiled = with_memory(chain_.bytes_apart) +
                           (rereads ? untiled_reread_byte_time * chain_.bytes_reread : 0) +
                           time_of_exchanges(halo.exchanges_apart, halo.messages_apart, halo.bytes_apart);
    const double speedup = untiled / std::max(time, 1e-9);
    if (best_.shape.empty() || speedup > best_.speedup)
      best_ = {steps_, shape_, 0, overlaps_, speedup, (untiled - time) * real(chain_.extent.product())};
  }

  const ChainProfile& chain_;
  const CpuProperties& machine_;
  int threads_;
  double budget_;
  double byte_time_;
  double cached_time_;
  int steps_ = 1;
  bool overlaps_ = false;
  Index shape_;
  TileChoice best_;
};

}  // namespace

TileChoice choose_tiles(const ChainProfile& chain, const PlanRequest& request, int least_steps, int most_steps) {
  return TileSearch(chain, request.machine.cpu, request.local_processes).run(least_steps, most_steps);
}

bool fetches_next_tile(double window_bytes, double array_bytes, const CpuProperties& machine) {
  return window_bytes + 2 * array_bytes <= 2 * real(machine.l2_bytes);
}

double cached_bytes(const CpuProperties& machine) { return 0.5 * real(machine.l3_bytes); }

double cached_bytes(const PlanRequest& request) {
  return cached_bytes(request.machine.cpu) * processes_of(request.grid);
}

}  // namespace weft::detail
