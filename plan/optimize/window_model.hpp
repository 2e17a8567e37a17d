// What a temporary costs where a CPU keeps it in a rolling window. It then never reaches memory, and the traffic of
// the other arrays overlaps with the arithmetic of a whole run of kernels. Times are in additions of f64.
#pragma once

#include <span>
#include <vector>

#include "weft/plan/make_plan.hpp"

namespace weft::detail {

/// About what CPUs and GPUs alike compute while a byte comes from memory.
inline constexpr double byte_time_from_memory = 3;

/// The same for a window, with a share for the calls of kernels on small tiles. On Emerald Rapids, storing a temporary
/// and recomputing it took equally long at between 0.9 and 1.
inline constexpr double byte_time_in_window = 0.94;

/// What a plan that stores more for the sake of windows must promise over one that does not. A large team cuts narrow
/// columns, which hand over many edges and wait for each other. On 16 cores of Emerald Rapids, such plans ran at 0.6 to
/// 0.8 of the other's speed where a small gain was expected.
double least_gain_from_windows(int threads);

/// Arithmetic, by the part of a core that it keeps busy.
struct CoreWork {
  double issued = 0;
  double divided = 0;  ///< divisions and roots, which run beside the rest

  CoreWork& operator+=(const CoreWork& other) {
    issued += other.issued;
    divided += other.divided;
    return *this;
  }
  [[nodiscard]] double time() const;
};

/// Neighbouring tasks that one chain of tiles is likely to take, over arrays that exceed the caches.
struct WindowedRun {
  std::span<Task> tasks;
  double idle_time = 0;  ///< by which the traffic to memory outlasts the arithmetic; negative if it is hidden
};

class WindowModel {
 public:
  /// Arrays of up to `cached_bytes` get no tiles, unless the options ask for them.
  WindowModel(const PlanRequest& request, double cached_bytes, bool has_windows);

  /// `additions` is what `additions_for` gives for the operation.
  [[nodiscard]] CoreWork work_of(Op op, double additions) const;
  [[nodiscard]] CoreWork cell_work_of(const KernelTask& task) const;

  /// Of a block that has its tiles. Both sides of a branch count.
  [[nodiscard]] double time_of(const Plan& plan, const Block& block, double byte_time = byte_time_from_memory) const;

  /// Those among the block's own tasks. There are none without windows.
  [[nodiscard]] std::vector<WindowedRun> runs_in(const Plan& plan, Block& block) const;

 private:
  void add_run(const Plan& plan, std::span<Task> tasks, std::vector<WindowedRun>& runs) const;

  bool has_windows_;
  double cached_bytes_;
  double divider_slowness_;
};

}  // namespace weft::detail
