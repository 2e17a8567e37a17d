#pragma once

#include <map>
#include <mutex>
#include <string>

#include "weft/jit/gpu/variants.hpp"

namespace weft::detail {

/// Finds a kernel's fastest options by timing them. A verdict holds for one card, one layout and sizes within a factor
/// of two on each axis, and is kept in the disk cache.
class GpuAutotuner {
 public:
  explicit GpuAutotuner(const GpuVariants& variants) : variants_(variants) {}

  /// Candidates write to copies, so the arguments stay as they are. Waits for the stream if it has to time them.
  GpuOptimConfig best(const Invocation& invocation, const Gpu& gpu, void* stream);

 private:
  const GpuVariants& variants_;
  std::mutex mutex_;
  std::map<std::string, std::size_t> verdicts_;  ///< positions among the candidates
};

}  // namespace weft::detail
