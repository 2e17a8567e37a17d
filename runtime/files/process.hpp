// Running another program on scratch files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {

/// A new folder under $TMPDIR, which goes with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + '/' + std::string(name); }

 private:
  std::string path_;
};

std::string read_file(const std::string& path);

struct Outcome {
  int status = 0;  ///< 128 plus the signal's number, if one ended the program
  std::string output{};
  std::string errors{};
};

/// Runs a program from $PATH, with no shell between, and waits for it. Throws if it cannot be started.
Outcome run_program(const std::vector<std::string>& command, std::string_view input = {});

}  // namespace weft::detail
