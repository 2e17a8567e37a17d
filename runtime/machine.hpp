// Detects the machine that this process runs on.
#pragma once

#include <optional>
#include <string>

#include "weft/ir/cost/machine.hpp"
#include "weft/runtime/device.hpp"

namespace weft::detail {

/// The host, and the card if the device is one.
Machine machine_of(Device device);

/// With the calling thread's `default_threads`. No cache is empty, and none is smaller than the level before.
CpuProperties host_cpu();

/// Such as "AMD EPYC 7763 64-Core Processor".
const std::string& host_model();

/// The widest that this processor has.
InstructionSet host_instruction_set();

/// The size of every team that Weft starts unasked: OpenMP's, which follows the process's affinity, but within the
/// container's quota of processors unless the user chose it, by OMP_NUM_THREADS or omp_set_num_threads.
int default_threads();
int default_threads(std::optional<int> quota);

/// What hwloc finds now. It obeys HWLOC_SYNTHETIC and HWLOC_XMLFILE.
struct Topology {
  std::string model{};
  CpuProperties cpu{};  ///< the cores, the memory, and the caches of the first core that the process may use
};
Topology detect_topology();

}  // namespace weft::detail
