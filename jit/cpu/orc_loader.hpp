#pragma once

#include <memory>
#include <optional>
#include <string>

#include "weft/jit/cpu/code_name.hpp"
#include "weft/targets/cpu/variant.hpp"

namespace weft::detail {

/// An object file, linked into this process for as long as this lives.
class LoadedObject {
 public:
  LoadedObject(const std::string& object, const std::string& entry_name);
  LoadedObject(const LoadedObject&) = delete;
  LoadedObject& operator=(const LoadedObject&) = delete;
  ~LoadedObject();

  /// How many this process has loaded so far, which is how often it has compiled for the CPU.
  static std::uint64_t count();

  [[nodiscard]] CpuEntry entry() const { return entry_; }

 private:
  struct Library;
  std::unique_ptr<Library> library_;
  CpuEntry entry_ = nullptr;
  std::optional<CodeName> name_;
};

}  // namespace weft::detail
