// What the stand-in for HIP can tell of a run, and a real card cannot.
#pragma once

#include "tests/runtime/helpers.hpp"
#include "tests/support/simulations.hpp"
#include "weft/runtime/gpu/gpu.hpp"
#include "weft/runtime/gpu/shared_library.hpp"

namespace weft::test {

inline bool is_on_stand_in() { return default_device().model().starts_with("HIP stand-in"); }

/// What the stand-in has done since this was made.
class StandInCounts {
 public:
  [[nodiscard]] long waits() const { return count(0) - waits_; }
  [[nodiscard]] long replays() const { return count(1) - replays_; }
  [[nodiscard]] std::int64_t allocated_bytes() const { return free_bytes_ - free_bytes(); }

 private:
  static long count(int number) {
    return is_on_stand_in() ? static_cast<const long*>(detail::hip_runtime_library().find("stand_in_counts"))[number]
                            : 0;
  }
  static std::int64_t free_bytes() { return static_cast<std::int64_t>(detail::Gpu::of(default_device()).free_bytes()); }

  long waits_ = count(0);
  long replays_ = count(1);
  std::int64_t free_bytes_ = free_bytes();
};

}  // namespace weft::test
