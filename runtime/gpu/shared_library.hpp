#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {

/// A vendor's library, loaded at run time and never unloaded.
class SharedLibrary {
 public:
  /// Opens the file that the environment variable names if it is set, and otherwise the first candidate that loads.
  /// If none does, the Error says what `purpose` needs and lists each attempt.
  SharedLibrary(std::string_view purpose, const char* variable, const std::vector<std::string>& candidates);

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Where the dynamic linker found it, with a final slash.
  [[nodiscard]] std::string folder() const;

  /// Null if the library has no such symbol.
  [[nodiscard]] void* find(const char* name) const;

  /// Throws if the library has no such function.
  template <class Function>
  [[nodiscard]] Function* function(const char* name) const {
    return reinterpret_cast<Function*>(require(name));
  }

 private:
  [[nodiscard]] void* require(const char* name) const;

  std::string path_;
  void* handle_ = nullptr;
};

/// `names` as the dynamic linker finds them, then in $ROCM_PATH/lib and /opt/rocm/lib.
std::vector<std::string> rocm_candidates(const std::vector<std::string>& names);

/// libamdhip64 of ROCm 7, 6 or 5, or the file that WEFT_HIP_LIBRARY names. It needs no card.
const SharedLibrary& hip_runtime_library();

}  // namespace weft::detail
