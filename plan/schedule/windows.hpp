#pragma once

#include <optional>
#include <vector>

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// The blocks on the device at a time: one arrives, one is computed, and one leaves.
inline constexpr int streamed_slots = 3;

/// What the device holds of one array while it streams a time block.
struct Window {
  int field = 0;                   ///< whose array it is when the time block starts
  Box cells{};                     ///< around all that the time block touches
  std::optional<int> dimension{};  ///< along which it moves with the blocks; unset if all cells are held at once
  std::int64_t below = 0;          ///< it starts this far from a block's start
  std::int64_t above = 0;          ///< and ends this far from the block's end
  bool uploaded = true;
  bool downloaded = false;

  /// Of one layer along `dimension`, or of all cells if there is none.
  [[nodiscard]] std::int64_t layer_bytes(const Plan& plan) const;

  /// Of one slot, for blocks of that many layers.
  [[nodiscard]] std::int64_t slot_bytes(const Plan& plan, std::int64_t layers) const;
  [[nodiscard]] int slots() const { return dimension ? streamed_slots : 1; }
};

/// For a time block of the task's last `steps` steps.
std::vector<Window> windows_of(const Plan& plan, const TiledTask& task, int steps);

std::int64_t device_bytes(const Plan& plan, const std::vector<Window>& windows, std::int64_t layers);

}  // namespace weft::detail
