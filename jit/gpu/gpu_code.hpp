#pragma once

#include <string>
#include <string_view>

#include "weft/ir/kernel/kernel_function.hpp"

namespace weft {

/// A GPU kernel's usual variant, as the vendor's compiler made it.
struct GpuCode {
  std::string source{};    ///< HIP or CUDA
  std::string assembly{};  ///< AMD's machine instructions, or NVIDIA's PTX
  std::string binary{};    ///< an AMD code object, or a cubin
  int registers = 0;       ///< for each thread: vector registers on AMD
  int spilled_bytes = 0;   ///< for each thread, of values that found no register
};

/// Compiles for an architecture such as "gfx90a" or "sm_90". It needs hipRTC or NVRTC, but no card.
GpuCode compile_for(const KernelFunction& function, std::string_view architecture);

}  // namespace weft
