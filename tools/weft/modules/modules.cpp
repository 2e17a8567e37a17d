#include "tools/weft/modules/modules.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "weft/ir/core/message.hpp"

namespace weft::tool {
namespace {

Ranks* joined_ranks = nullptr;

/// Modules lie beside the library, and are never unloaded.
template <class Entry>
Entry* entry_of_module(const std::string& component, const std::string& purpose) {
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&default_device), &library);
  const std::string path =
      std::filesystem::path(library.dli_fname).replace_filename("libweft-tool-" + component + ".so");
  // MPI's own plugins look for its symbols in the global scope.
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* entry = module != nullptr ? dlsym(module, ("weft_tool_" + component).c_str()) : nullptr;
  if (entry == nullptr) {
    detail::fail(purpose, " needs Weft's component '", component, "'; install the package 'weft-", component,
                 "', or build Weft with it (", dlerror(), ')');
  }
  return reinterpret_cast<Entry*>(entry);
}

}  // namespace

const Files& files_for(const std::string& purpose) {
  static const Files* const files = entry_of_module<decltype(weft_tool_io)>("io", purpose)();
  return *files;
}

void join_ranks() {
  constexpr std::array set_by_launchers{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"};
  if (std::ranges::any_of(set_by_launchers, [](const char* name) { return std::getenv(name) != nullptr; }))
    joined_ranks = entry_of_module<decltype(weft_tool_mpi)>("mpi", "a run under 'mpirun'")();
}

Ranks* ranks() { return joined_ranks; }

}  // namespace weft::tool
