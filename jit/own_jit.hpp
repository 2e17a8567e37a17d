#pragma once

#include "weft/jit/cpu/cpu_jit.hpp"
#include "weft/jit/gpu/gpu_jit.hpp"

namespace weft::detail {

/// The jit that Weft itself has for the target.
inline std::shared_ptr<const Jit> own_jit(Target target) { return target == Target::Cpu ? cpu_jit() : gpu_jit(target); }

}  // namespace weft::detail
