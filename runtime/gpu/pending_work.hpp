#pragma once

#include <optional>
#include <vector>

#include "weft/runtime/gpu/gpu.hpp"

namespace weft::detail {

/// The reads and writes of one piece of device memory that streams may not have finished.
class PendingWork {
 public:
  explicit PendingWork(const Gpu& gpu) : gpu_(gpu) {}

  /// Makes the stream, or else the calling thread, wait for the work that conflicts with a read or a write.
  void await(bool writes, std::optional<void*> stream);

  /// Notes the work queued on the stream so far, which has awaited the work before it.
  void note(bool writes, void* stream);

 private:
  struct Use {
    void* stream;
    bool writes;
    // The caller may destroy its stream, so that is marked at once. The GPU's own is marked only if another must wait,
    // and so the usual launch pays for no event.
    GpuHandle event;
  };

  const Gpu& gpu_;
  std::vector<Use> uses_;
};

}  // namespace weft::detail
