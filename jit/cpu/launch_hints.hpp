// What a Program knows of a call. It travels in the Invocation, and so reaches Weft's code through a user's wrappers.
// Only speed and the order of a product depend on it, but for rings, which go to Weft's own jit alone.
#pragma once

#include <memory>
#include <mutex>

#include "weft/targets/cpu/schedule.hpp"

namespace weft::detail {

class CpuLaunch;

struct CallContext {
  double cache_share = 1;      ///< less for cells that are only that share of a kernel's
  double usual_cell_work = 0;  ///< of all the Program's stages, in bytes moved plus operations
};

struct LaunchHints {
  CpuUse use = CpuUse::whole_calls;
  CallContext context{};
  std::vector<FieldHint> fields{};  ///< one for each, or none

  // The calls for the tiles of a kernel share the launch that was scheduled for the first.
  std::once_flag scheduled{};
  std::shared_ptr<const Executable> executable{};
  std::shared_ptr<const CpuLaunch> model{};
};

inline std::unique_ptr<Launch> prepare_in_context(const Executable& executable, Invocation invocation,
                                                  CallContext context) {
  invocation.hints = std::make_shared<LaunchHints>();
  invocation.hints->context = context;
  return executable.prepare(invocation);
}

}  // namespace weft::detail
