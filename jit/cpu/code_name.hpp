#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace weft::detail {

/// Tells debuggers the name of loaded code for as long as this lives, and perf if it is wanted.
class CodeName {
 public:
  /// `function` is a symbol of the ELF object, and has been loaded at `address`.
  CodeName(std::string object, const std::string& function, std::uintptr_t address);
  CodeName(const CodeName&) = delete;
  CodeName& operator=(const CodeName&) = delete;
  ~CodeName();

 private:
  struct Entry;
  std::unique_ptr<Entry> entry_;
};

}  // namespace weft::detail
