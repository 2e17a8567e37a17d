#include "weft/runtime/machine.hpp"

#include <hwloc.h>
#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <memory>

#include "weft/ir/core/message.hpp"
#include "weft/runtime/cpu_quota.hpp"
#include "weft/runtime/gpu/gpu.hpp"

namespace weft::detail {
namespace {

using HwlocTopology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

HwlocTopology load_topology() {
  hwloc_topology_t made = nullptr;
  if (hwloc_topology_init(&made) != 0) fail("hwloc has no memory to describe this machine");
  HwlocTopology topology(made, hwloc_topology_destroy);
  hwloc_topology_set_flags(made, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  // In a sandbox that hides the topology, this component would print a complaint.
  if (access("/sys/devices/system/cpu/cpu0/topology/thread_siblings", R_OK) != 0)
    hwloc_topology_set_components(made, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "linux");
  if (hwloc_topology_load(made) != 0) fail("hwloc cannot describe this machine; check the HWLOC_ variables");
  return topology;
}

hwloc_obj_t first_usable_core(hwloc_topology_t topology) {
  const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> bound(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  hwloc_get_cpubind(topology, bound.get(), HWLOC_CPUBIND_PROCESS);
  hwloc_obj_t core = hwloc_get_obj_inside_cpuset_by_type(topology, bound.get(), HWLOC_OBJ_PU, 0);
  return core != nullptr ? core : hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, 0);
}

const Topology& host_topology() {
  static const auto& topology = *new Topology(detect_topology());  // users' statics may outlive any static here
  return topology;
}

}  // namespace

Topology detect_topology() {
  const HwlocTopology topology = load_topology();
  hwloc_obj_t core = first_usable_core(topology.get());
  const auto above = [&](hwloc_obj_type_t type) { return hwloc_get_ancestor_obj_by_type(topology.get(), type, core); };
  // Where a sandbox hides the caches, the C library still asks the processor.
  const bool is_hidden = above(HWLOC_OBJ_L2CACHE) == nullptr;
  const auto cache_bytes = [&](hwloc_obj_type_t type, int sysconf_name) -> std::int64_t {
    if (is_hidden) return sysconf(sysconf_name);
    return above(type) != nullptr ? static_cast<std::int64_t>(above(type)->attr->cache.size) : 0;
  };
  constexpr std::int64_t usual_l2_bytes = 512 << 10;
  constexpr std::int64_t most_l3_for_each_core = 16 << 20;

  CpuProperties cpu{.cores = hwloc_get_nbobjs_by_type(topology.get(), HWLOC_OBJ_PU)};
  cpu.l2_bytes = cache_bytes(HWLOC_OBJ_L2CACHE, _SC_LEVEL2_CACHE_SIZE);
  if (cpu.l2_bytes <= 0) cpu.l2_bytes = usual_l2_bytes;
  cpu.whole_l3_bytes = std::max(cpu.l2_bytes, cache_bytes(HWLOC_OBJ_L3CACHE, _SC_LEVEL3_CACHE_SIZE));
  cpu.l3_bytes = std::min(cpu.whole_l3_bytes, most_l3_for_each_core * cpu.cores);
  cpu.memory_bytes = static_cast<std::int64_t>(hwloc_get_root_obj(topology.get())->total_memory);
  hwloc_obj_t package = above(HWLOC_OBJ_PACKAGE);
  const char* model = package != nullptr ? hwloc_obj_get_info_by_name(package, "CPUModel") : nullptr;
  return {model != nullptr ? model : "unknown CPU", cpu};
}

InstructionSet host_instruction_set() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("x86-64-v4")) return InstructionSet::Avx512;
  return __builtin_cpu_supports("x86-64-v3") ? InstructionSet::Avx2 : InstructionSet::Sse2;
}

const std::string& host_model() { return host_topology().model; }

CpuProperties host_cpu() {
  CpuProperties cpu = host_topology().cpu;
  cpu.instruction_set = host_instruction_set();
  cpu.threads = default_threads();
  cpu.distant_l3 = __builtin_cpu_is("intel") && __builtin_cpu_supports("avx512f");
  // Of the cores with AVX-512, those of AMD gather in microcode, and so do Intel's before Sapphire Rapids once patched.
  cpu.quick_gathers = __builtin_cpu_is("intel") && __builtin_cpu_supports("avx512fp16");
  return cpu;
}

Machine machine_of(Device device) {
  return {device.target(), host_cpu(), device.is_host() ? GpuProperties{} : Gpu::of(device).properties()};
}

int default_threads(std::optional<int> quota) {
  const int team = omp_get_max_threads();
  if (!quota || team <= *quota) return team;
  // What omp_set_num_threads sets holds for one thread, so a new thread still sees OpenMP's own choice.
  static const int unchosen = std::async(std::launch::async, omp_get_max_threads).get();
  const char* setting = std::getenv("OMP_NUM_THREADS");
  return team != unchosen || (setting != nullptr && *setting != '\0') ? team : *quota;
}

int default_threads() {
  static const std::optional<int> quota = cpu_quota("/");
  return default_threads(quota);
}

}  // namespace weft::detail
