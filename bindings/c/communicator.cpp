#include "weft/bindings/c/communicator.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "weft/ir/core/message.hpp"

namespace weft::detail::c_api {
namespace {

/// Found while the library loads, since its name may be relative to a working directory that changes later.
const std::filesystem::path own_folder = [] {
  static const char marker = 0;
  Dl_info own{};
  std::error_code ignored;
  return dladdr(&marker, &own) != 0 ? std::filesystem::canonical(own.dli_fname, ignored).parent_path() : "";
}();

}  // namespace

Grid distribute_grid(const Grid& grid, const Distribution& how) {
  void* library = dlopen((own_folder / ("libweft-mpi.so." WEFT_VERSION)).c_str(), RTLD_NOW);
  void* entry = library != nullptr ? dlsym(library, "weft_detail_distribute") : nullptr;
  if (entry == nullptr) fail("a communicator needs Weft's component 'mpi'; install it (", dlerror(), ')');
  Grid shared = grid;
  reinterpret_cast<decltype(&weft_detail_distribute)>(entry)(shared, how);
  return shared;
}

}  // namespace weft::detail::c_api
