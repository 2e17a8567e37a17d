#pragma once

#include <string>
#include <vector>

#include "weft/runtime/gpu/shared_library.hpp"

namespace weft::detail {

/// A program of hipRTC or NVRTC, whose functions differ only in their prefix.
class RtcProgram {
 public:
  RtcProgram(const SharedLibrary& library, std::string prefix, const std::string& source);
  RtcProgram(const RtcProgram&) = delete;
  RtcProgram& operator=(const RtcProgram&) = delete;
  ~RtcProgram() { destroy_(&handle_); }

  /// If it fails, the Error has the architecture and the compiler's log.
  void compile(const std::vector<std::string>& options, const std::string& architecture) const;

  /// What `<prefix>Get<name>` gives, such as "CUBIN".
  [[nodiscard]] std::string bytes(const std::string& name) const;
  /// Likewise, up to the first zero.
  [[nodiscard]] std::string text(const std::string& name) const;

 private:
  template <class... Arguments>
  int status_of(const std::string& name, Arguments... arguments) const;
  template <class... Arguments>
  void call(const std::string& name, Arguments... arguments) const;
  [[nodiscard]] std::string describe(int status) const;

  const SharedLibrary& library_;
  std::string prefix_;
  int (*destroy_)(void**);
  void* handle_ = nullptr;
};

/// The size and date of the file that a loaded function comes from, which tell apart builds with one version number.
std::string file_identity(const void* function);

}  // namespace weft::detail
