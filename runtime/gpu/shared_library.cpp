#include "weft/runtime/gpu/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>

#include "weft/ir/core/message.hpp"

namespace weft::detail {

SharedLibrary::SharedLibrary(std::string_view purpose, const char* variable,
                             const std::vector<std::string>& candidates) {
  const char* chosen = std::getenv(variable);
  const bool overridden = chosen != nullptr && *chosen != '\0';
  const std::vector<std::string> paths = overridden ? std::vector<std::string>{chosen} : candidates;

  // A version that the program has loaded comes first, because only that one knows its pointers and streams.
  std::string attempts;
  for (const int only_loaded : {RTLD_NOLOAD, 0}) {
    for (const std::string& path : paths) {
      handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | only_loaded);
      if (handle_ != nullptr) {
        path_ = path;
        return;
      }
      const char* reason = dlerror();
      if (only_loaded == 0) attempts += concat("\n  ", quote(path), ": ", reason != nullptr ? reason : "not found");
    }
  }
  fail(purpose, " needs a library that could not be loaded. ",
       overridden ? "Mend or unset " : "Install it, or give its path in ", quote(variable), ". Looked for:", attempts);
}

std::string SharedLibrary::folder() const {
  const link_map* map = nullptr;
  if (dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return {};
  const std::string file = map->l_name;
  return file.substr(0, file.rfind('/') + 1);
}

void* SharedLibrary::find(const char* name) const { return dlsym(handle_, name); }

void* SharedLibrary::require(const char* name) const {
  void* symbol = find(name);
  if (symbol == nullptr)
    fail("the library ", quote(path_), " has no function ", quote(name), "; a newer version is needed");
  return symbol;
}

std::vector<std::string> rocm_candidates(const std::vector<std::string>& names) {
  std::vector<std::string> candidates = names;
  for (const char* root : {static_cast<const char*>(std::getenv("ROCM_PATH")), "/opt/rocm"}) {
    if (root == nullptr || *root == '\0') continue;
    for (const std::string& name : names) candidates.push_back(concat(root, "/lib/", name));
  }
  return candidates;
}

const SharedLibrary& hip_runtime_library() {
  // Never destroyed, because users' static Arrays may outlive any static here.
  static const auto& library = *new SharedLibrary(
      "HIP", "WEFT_HIP_LIBRARY", rocm_candidates({"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"}));
  return library;
}

}  // namespace weft::detail
