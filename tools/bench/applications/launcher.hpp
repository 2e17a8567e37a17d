// Runs the kernels of the applications' cells.hpp on a GPU, with one thread for each cell.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <tuple>
#include <typeindex>

#include "tools/bench/applications/cell.hpp"
#include "weft/runtime/gpu/gpu.hpp"

namespace weft::bench::applications {

/// What becomes of the numbers that a kernel returns. Both reductions start from 0.
enum class Reduction : std::uint8_t { None, Sum, Max };

class Launcher {
 public:
  using Block = std::array<unsigned, 3>;  ///< of 256 threads

  Launcher(const detail::Gpu& gpu, const Block& block) : gpu_(gpu), block_(block) {}

  const detail::Gpu& gpu() const { return gpu_; }

  /// Queues the kernel. It is compiled on its first use with a mesh.
  template <typename Kernel>
  void launch(const Mesh& mesh, const Range& range, Kernel kernel, Reduction reduction = Reduction::None,
              double* result = nullptr) {
    enqueue(function(typeid(Kernel), mesh, reduction), &kernel, range, result);
  }

 private:
  struct Module {
    detail::GpuHandle handle;
    void* function = nullptr;
  };

  void* function(std::type_index kernel, const Mesh& mesh, Reduction reduction);
  void enqueue(void* function, void* kernel, Range range, double* result) const;

  const detail::Gpu& gpu_;
  Block block_;
  std::map<std::tuple<std::type_index, std::array<Offset, 6>, Reduction>, Module> modules_;
};

}  // namespace weft::bench::applications
