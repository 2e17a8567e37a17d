#include "weft/dsl/adjoint/checkpoint_schedule.hpp"

#include <algorithm>
#include <limits>

#include "weft/ir/call/overlap.hpp"

namespace weft::detail::adjoint {
namespace {

/// The most segments that the checkpoints can reverse if none runs more than `runs` times.
WideInt reach(std::int64_t checkpoints, std::int64_t runs) {
  constexpr WideInt plenty = WideInt{1} << 62;
  WideInt binomial = runs < 0 ? 0 : 1;
  for (std::int64_t k = 1; k <= std::min(checkpoints, runs) && binomial < plenty; ++k)
    binomial = binomial * (std::max(checkpoints, runs) + k) / k;
  return std::min(binomial, plenty);
}

std::int64_t runs_needed(std::int64_t segments, std::int64_t checkpoints) {
  std::int64_t too_few = -1;
  std::int64_t enough = segments;
  while (enough - too_few > 1) {
    const std::int64_t middle = (too_few + enough) / 2;
    (reach(checkpoints, middle) >= segments ? enough : too_few) = middle;
  }
  return enough;
}

}  // namespace

std::int64_t advances_to_reverse(std::int64_t segments, std::int64_t checkpoints) {
  const std::int64_t runs = runs_needed(segments, checkpoints);
  const WideInt advances = WideInt{runs} * segments - reach(checkpoints + 1, runs - 1);
  return static_cast<std::int64_t>(std::min(advances, WideInt{1} << 62));
}

std::int64_t next_checkpoint(std::int64_t segments, std::int64_t checkpoints) {
  const std::int64_t runs = runs_needed(segments, checkpoints);
  return static_cast<std::int64_t>(
      std::max({WideInt{1}, reach(checkpoints, runs - 2), segments - reach(checkpoints - 1, runs)}));
}

CheckpointSchedule::CheckpointSchedule(std::int64_t run_steps, const MemoryNeeds& needs, std::int64_t limit)
    : steps(run_steps), bytes(needs.state_bytes) {
  // In steps: to load a segment's state and start its time blocks, and to touch a state's worth of new memory.
  constexpr double segment_cost = 4;
  constexpr double memory_cost = 2;
  const auto unit = static_cast<double>(std::max({needs.state_bytes, needs.step_bytes / 2, std::int64_t{1}}));
  double least = std::numeric_limits<double>::infinity();
  for (std::int64_t length = 1; length <= std::min(steps, needs.most_tape_steps); ++length) {
    const std::int64_t tape_bytes = (length - 1) * needs.step_bytes;
    if (limit - tape_bytes < needs.state_bytes) break;
    const std::int64_t count = (steps + length - 1) / length;
    const std::int64_t useful = std::max<std::int64_t>(count - 1, 1);
    const std::int64_t room =
        needs.state_bytes == 0 ? useful : std::min(useful, (limit - tape_bytes) / needs.state_bytes);
    const std::int64_t used = tape_bytes + room * needs.state_bytes;
    const double cost =
        static_cast<double>(advances_to_reverse(count, room) - (count - 1)) * static_cast<double>(length) +
        segment_cost * static_cast<double>(count) + memory_cost * static_cast<double>(used) / unit;
    if (cost >= least) continue;
    least = cost;
    tape_steps = length;
    segments = count;
    checkpoints = room;
    bytes = used;
  }
}

std::int64_t CheckpointSchedule::start_of(std::int64_t segment) const {
  return std::max<std::int64_t>(steps - (segments - segment) * tape_steps, 0);
}

}  // namespace weft::detail::adjoint
