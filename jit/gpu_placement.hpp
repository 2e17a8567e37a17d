#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "weft/jit/kernel.hpp"
#include "weft/runtime/gpu/gpu.hpp"

namespace weft::detail {

using ArgumentValue = std::variant<Scalar, Array, View>;

/// The GPU and the stream of a call, and what its Views need.
class GpuPlacement {
 public:
  /// Refuses fields that the GPU cannot reach, and replaces Views on the host by Arrays that borrow them.
  GpuPlacement(const KernelFunction& function, std::vector<ArgumentValue>& fields, const CallOptions& options);

  [[nodiscard]] Device device() const { return gpu_.device(); }
  [[nodiscard]] void* stream() const { return stream_; }

  void wait() const;

  /// The elements of a View on the GPU, once the stream has written them. Its copy on the host is fresh.
  [[nodiscard]] Array download(const View& view) const;

  /// Calls `queue`, which puts the kernel on the stream, and then finishes what the caller cannot wait for later.
  void run(const std::function<void()>& queue) const;

 private:
  const Gpu& gpu_;
  void* stream_;
  bool has_own_stream_;
  bool has_views_ = false;
  std::vector<Array> borrowed_;
};

}  // namespace weft::detail
