// What a Program knows of a call. It travels in the Invocation, and so reaches Weft's code through a user's wrappers.
// Only speed and the order of a sum depend on it.
#pragma once

#include <memory>
#include <mutex>

#include "weft/targets/cpu/schedule.hpp"

namespace weft::detail {

class CpuLaunch;

struct SweepContext {
  double cache_share = 1;      ///< less for cells that are only that share of a sweep
  double usual_cell_work = 0;  ///< of all the Program's sweeps, in bytes moved plus operations
};

struct LaunchHints {
  CpuUse use = CpuUse::whole_calls;
  SweepContext sweep{};

  // The calls for the tiles of a kernel share the launch that was scheduled for the first.
  std::once_flag scheduled{};
  std::shared_ptr<const Executable> executable{};
  std::shared_ptr<const CpuLaunch> model{};
};

inline std::unique_ptr<Launch> prepare_sweep(const Executable& executable, Invocation invocation, SweepContext sweep) {
  invocation.hints = std::make_shared<LaunchHints>();
  invocation.hints->sweep = sweep;
  return executable.prepare(invocation);
}

}  // namespace weft::detail
