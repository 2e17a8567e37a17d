// Where a gradient keeps states. The run is cut into segments, each as long as the tape. From the last to the first,
// each is recorded and then reversed. Their starts come from checkpoints, which are placed by Griewank's binomial rule.
#pragma once

#include <cstdint>

namespace weft::detail::adjoint {

/// The segments that must run to reach the start of each, from the last to the first. One checkpoint holds the first.
std::int64_t advances_to_reverse(std::int64_t segments, std::int64_t checkpoints);

/// After how many of two or more segments the next checkpoint stands.
std::int64_t next_checkpoint(std::int64_t segments, std::int64_t checkpoints);

struct MemoryNeeds {
  std::int64_t state_bytes = 0;
  std::int64_t step_bytes = 0;  ///< on the tape
  std::int64_t most_tape_steps = 1;
};

struct CheckpointSchedule {
  /// The quickest within the limit, which must hold one state. The tape's first step counts as working memory.
  CheckpointSchedule(std::int64_t run_steps, const MemoryNeeds& needs, std::int64_t limit);

  /// Counted from the start of the run. Only the first segment may be short.
  [[nodiscard]] std::int64_t start_of(std::int64_t segment) const;

  std::int64_t steps;
  std::int64_t tape_steps = 1;
  std::int64_t segments = 0;
  std::int64_t checkpoints = 1;
  std::int64_t bytes = 0;
};

}  // namespace weft::detail::adjoint
