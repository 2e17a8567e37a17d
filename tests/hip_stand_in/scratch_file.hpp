#pragma once

#include <unistd.h>

#include <atomic>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

namespace stand_in {

inline std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(text).str();
}

/// A file in the build folder whose name this process never uses again.
class ScratchFile {
 public:
  explicit ScratchFile(std::string_view contents = {}) {
    static std::atomic<long> count = 0;
    path_ = STAND_IN_CACHE "/scratch-" + std::to_string(getpid()) + "-" + std::to_string(count++);
    std::ofstream(path_, std::ios::binary) << contents;
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { unlink(path_.c_str()); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace stand_in
