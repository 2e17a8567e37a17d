// The host's cores.
#pragma once

#include <cstdint>

namespace weft::detail {

/// In bytes, each of one cache: `l1` and `l2` usually serve one core, and `l3` several.
struct CacheSizes {
  std::int64_t l1 = 0;
  std::int64_t l2 = 0;
  std::int64_t l3 = 0;
  std::int64_t usable_l3 = 0;  ///< less on a virtual machine, which has a few of the cores that share it
};

/// The data caches of this machine. None is 0, and none is smaller than the level before.
const CacheSizes& cache_sizes();

/// Of the whole machine, whichever this process may use.
int core_count();

/// Whether the last cache lies across a mesh, as in Intel's servers. It is then little quicker than memory, and a core
/// needs many requests under way to get much from either.
bool is_l3_distant();

}  // namespace weft::detail
