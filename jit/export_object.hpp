#pragma once

#include <string>
#include <vector>

#include "weft/targets/c/export/export.hpp"

namespace weft {

struct ObjectOptions {
  std::string compiler{};      ///< the program to run; unset: cc, hipcc or nvcc
  std::string architecture{};  ///< such as x86-64-v3, gfx90a or sm_90; unset on the CPU: the level that the jit takes
  bool openmp = false;         ///< the CPU's code runs on all cores, and must be linked with -fopenmp
};

struct ExportedObject {
  std::string header{};
  std::string object{};  ///< the bytes of a position-independent object file
};

/// Compiles what `export_source` gives. It is the only part of Weft that runs another program.
ExportedObject export_object(const std::vector<KernelFunction>& functions, const ObjectOptions& options = {});
ExportedObject export_object(const KernelFunction& function, const ObjectOptions& options = {});

}  // namespace weft
