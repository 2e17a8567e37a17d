#include "weft/sim/executors/cpu/run_tiles.hpp"

#include <immintrin.h>
#include <omp.h>

#include <atomic>
#include <thread>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/call/check_call.hpp"
#include "weft/jit/cpu/tile_queue.hpp"
#include "weft/sim/executors/cpu/tile_worker.hpp"

namespace weft::detail {
namespace {

/// How many turns of a column are finished.
struct alignas(64) ColumnProgress {
  std::atomic<std::int64_t> done = 0;

  void await(std::int64_t count) const {
    constexpr int spins_before_yielding = 200;
    for (int spins = 0; done.load(std::memory_order_acquire) < count;) {
      spins < spins_before_yielding ? (++spins, _mm_pause()) : std::this_thread::yield();
    }
  }
};

/// Tiles in a row within one column.
struct Piece {
  std::int64_t column;
  std::int64_t first;
  std::int64_t end;
};

/// Skewed columns stay whole. Others are cut into enough pieces for any team to share evenly.
class Pieces {
 public:
  Pieces(const TileGrid& grid, TileOrder order) : columns_(grid.columns()), length_(grid.length()) {
    constexpr std::int64_t usual_count = 512;
    if (order != TileOrder::skewed) cuts_ = std::clamp<std::int64_t>(usual_count / columns_, 1, length_);
  }

  [[nodiscard]] std::int64_t count() const { return columns_ * cuts_; }

  [[nodiscard]] Piece operator[](std::int64_t number) const {
    const std::int64_t cut = number / columns_;
    return {number % columns_, length_ * cut / cuts_, length_ * (cut + 1) / cuts_};
  }

  /// Their numbers, slab by slab, and within each slab column by column.
  [[nodiscard]] std::vector<std::int64_t> in_slabs(int slabs) const {
    std::vector<std::int64_t> numbers;
    numbers.reserve(count());
    for (int slab = 0; slab < slabs; ++slab) {
      for (std::int64_t column = 0; column < columns_; ++column) {
        for (std::int64_t cut = cuts_ * slab / slabs; cut < cuts_ * (slab + 1) / slabs; ++cut)
          numbers.push_back(cut * columns_ + column);
      }
    }
    return numbers;
  }

 private:
  std::int64_t columns_;
  std::int64_t length_;
  std::int64_t cuts_ = 1;
};

/// Each thread of the team calls this, and takes a slab of the cells along the slowest of the axes that has enough.
void run_slab(const ReadyPart& part, std::span<const int> axes) {
  const std::int64_t team = omp_get_num_threads();
  const std::int64_t thread = omp_get_thread_num();
  int axis = axes.back();
  for (const int other : axes) axis = part.cells.extent(other) >= team ? other : axis;
  const auto start_of = [&](std::int64_t slab) {
    return part.cells.lower[axis] + part.cells.extent(axis) * slab / team;
  };
  const Box cells = part_within(part.function->body(), part.cells,
                                with_range(part.cells, axis, start_of(thread), start_of(thread + 1)));
  const FloatModeScope mode(part.function->config().flush_denormals);
  if (!cells.empty()) part.launch->run_part(cells, part.scalars, {}, {});
}

void rethrow_failures(const TileWork& work) {
  std::exception_ptr first;
  for (const std::vector<ReadyPart>* parts : {&work.before, &work.parts, &work.after}) {
    for (const ReadyPart& part : *parts) {
      if (const std::exception_ptr failure = part.launch->take_failure(); !first) first = failure;
    }
  }
  if (first) std::rethrow_exception(first);
}

}  // namespace

void run_tiles(const TileGrid& grid, const WindowLayout& windows, const Schedule& schedule, int threads,
               TileWork& work) {
  const bool is_skewed = schedule.order == TileOrder::skewed;
  const Pieces pieces(grid, schedule.order);
  const std::size_t totals = work.totals.size();
  std::vector<Total> shares(pieces.count() * totals);
  std::vector<ColumnProgress> progress(is_skewed ? grid.columns() : 0);
  // Columns that wait for others must start in order. Other pieces stay with their threads from step to step.
  const int slabs = is_skewed ? 1 : threads;
  const std::vector<std::int64_t> numbers = pieces.in_slabs(slabs);
  TileQueue queue(pieces.count(), slabs);

#pragma omp parallel num_threads(threads) if (threads > 1 && pieces.count() > 1 && omp_in_parallel() == 0)
  {
    for (const ReadyPart& part : work.before) {
      run_slab(part, schedule.axes);
#pragma omp barrier
    }
    TileWorker worker(grid, windows, work, omp_get_thread_num());
    std::vector<Total> own;
    queue.drain(omp_get_thread_num(), [&](std::int64_t place) {
      const std::int64_t number = numbers[place];
      const auto [column, start, end] = pieces[number];
      const Index before = is_skewed ? grid.columns_before(column) : Index{};
      own = work.totals;
      worker.enter(column, start, own);
      std::int64_t done = 0;
      for (std::int64_t first = start; first < end; first += grid.slices()) {
        for (std::size_t turn = 0; turn < worker.turns(); ++turn) {
          for (std::int64_t at = first; at < std::min(first + grid.slices(), end); ++at) {
            ++done;
            for (const std::int64_t other : before) progress[other].await(done);
            worker.run(at, turn);
            if (is_skewed) progress[column].done.store(done, std::memory_order_release);
          }
        }
      }
      std::ranges::copy(own, shares.begin() + static_cast<std::ptrdiff_t>(number * totals));
    });
    for (const ReadyPart& part : work.after) {
#pragma omp barrier
      run_slab(part, schedule.axes);
    }
  }
  rethrow_failures(work);
  const FloatModeScope mode(false);
  for (std::size_t k = 0; k < shares.size(); ++k) work.totals[k % totals].join(shares[k]);
}

}  // namespace weft::detail
