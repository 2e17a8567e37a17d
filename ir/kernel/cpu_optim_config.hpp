#pragma once

#include <cstdint>
#include <optional>

#include "weft/ir/core/index.hpp"

namespace weft {

enum class InstructionSet : std::uint8_t { Sse2, Avx2, Avx512 };

/// Overrides the choices of the CPU optimizer. What is unset is chosen from the footprint and the cache sizes.
struct CpuOptimConfig {
  std::optional<int> threads{};                     ///< unset: OpenMP's team, or one thread for little work
  std::optional<InstructionSet> instruction_set{};  ///< unset: $WEFT_CPU (sse2, avx2, avx512), or the host's best
  std::optional<int> lanes{};                       ///< cells per vector: a power of two from 1 to 64
  bool vector_math = true;                          ///< false: call the C library lane by lane
  bool hoist = true;                                ///< move what does not change out of the inner loop
  std::optional<int> rows{};                        ///< rows computed together, sharing registers: 1 to 8
  Index block{};                                    ///< the cache block, per axis; 0 leaves an axis to the threads
  std::optional<int> prefetch{};                    ///< how many bytes ahead; 0 turns it off
  std::optional<bool> streaming_stores{};           ///< write past the caches, where a store allows it
};

}  // namespace weft
