// What turns a KernelFunction into something that runs. Users may supply their own.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "weft/ir/core/buffer.hpp"
#include "weft/ir/core/scalar.hpp"

namespace weft {

class KernelFunction;

namespace detail {
struct LaunchHints;
}

/// The arguments of one call, after they have passed the kernel's constraints.
struct Invocation {
  std::vector<Buffer> buffers{};  ///< one for each field, in the order of the parameters
  std::vector<Scalar> scalars{};  ///< one for each symbol, in that order, then bounds that the body needs
  Box cells{};                    ///< around the cells to compute, never empty; the rows, for an index field
  int device = 0;                 ///< the GPU's number
  std::shared_ptr<detail::LaunchHints> hints{};  ///< for Weft's own code, which is quicker if a wrapper passes them on
};

/// A kernel with its arguments in place.
class Launch {
 public:
  virtual ~Launch() = default;

  /// Replaces one of the invocation's scalars. It is never one that moves the cells or the elements they touch.
  virtual void set_scalar(int index, Scalar value) = 0;

  /// Runs the kernel, and fills one result for each of the body's reductions, in the type that it accumulates in.
  /// A GPU launch without reductions is only queued on `stream`.
  virtual void run(std::span<Scalar> results, void* stream) const = 0;
};

enum class Code : std::uint8_t {
  Source,    ///< optimized LLVM IR on the CPU; HIP or CUDA source on a GPU
  Assembly,  ///< the machine's own instructions
};

/// Loaded code. Its functions are called from many threads at once, and it outlives its launches. In time tiles, each
/// thread prepares and runs a launch for each tile.
class Executable {
 public:
  virtual ~Executable() = default;
  [[nodiscard]] virtual std::unique_ptr<Launch> prepare(const Invocation& invocation) const = 0;
  [[nodiscard]] virtual std::string code(Code form) const = 0;
};

class Jit {
 public:
  virtual ~Jit() = default;
  [[nodiscard]] virtual std::shared_ptr<const Executable> load(const KernelFunction& function) const = 0;
};

/// Runs CPU kernels one cell at a time in the interpreter, which defines what they mean.
std::shared_ptr<const Jit> interpreter_jit();

namespace detail {
std::shared_ptr<const Jit> refusing_jit();
}

/// For kernels that are only inspected or exported: `compile` refuses them.
inline const std::shared_ptr<const Jit> no_jit = detail::refusing_jit();

}  // namespace weft
