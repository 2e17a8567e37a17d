#include "weft/runtime/threads.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace weft::detail {
namespace {

// Linux knows what one core can reach, whereas the C library reports the sum over all of an AMD socket's L3 caches.
std::int64_t cache_size_from_linux(int wanted_level) {
  for (int index = 0;; ++index) {
    const std::string folder = "/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(index);
    int level = 0;
    std::string type;
    std::int64_t kibibytes = 0;
    if (!(std::ifstream(folder + "/level") >> level)) return 0;
    std::ifstream(folder + "/type") >> type;
    std::ifstream(folder + "/size") >> kibibytes;
    if (level == wanted_level && type != "Instruction") return kibibytes * 1024;
  }
}

std::int64_t cache_size(int level, int sysconf_name, std::int64_t usual) {
  if (const std::int64_t size = cache_size_from_linux(level); size > 0) return size;
  const std::int64_t size = sysconf(sysconf_name);
  return size > 0 ? size : usual;
}

CacheSizes find_cache_sizes() {
  constexpr std::int64_t kibibyte = 1024;
  const std::int64_t l1 = cache_size(1, _SC_LEVEL1_DCACHE_SIZE, 32 * kibibyte);
  const std::int64_t l2 = std::max(l1, cache_size(2, _SC_LEVEL2_CACHE_SIZE, 512 * kibibyte));
  const std::int64_t l3 = std::max(l2, cache_size(3, _SC_LEVEL3_CACHE_SIZE, l2));
  constexpr std::int64_t most_for_each_core = 16 * kibibyte * kibibyte;
  return {l1, l2, l3, std::min(l3, most_for_each_core * core_count())};
}

}  // namespace

int core_count() {
  static const int count = std::max(1, static_cast<int>(sysconf(_SC_NPROCESSORS_CONF)));
  return count;
}

bool is_l3_distant() { return __builtin_cpu_is("intel") && __builtin_cpu_supports("avx512f"); }

const CacheSizes& cache_sizes() {
  static const CacheSizes sizes = find_cache_sizes();
  return sizes;
}

}  // namespace weft::detail
