#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace weft::detail {

/// A file that takes its name only once it is complete and on the disk. Until then it is written beside its place.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  /// Without a `commit`, removes what was written.
  ~AtomicFile();

  void write(const void* data, std::size_t bytes);

  /// For a library that opens the file itself: sets aside that many bytes on the disk, and returns the path to open.
  std::string reserve(std::size_t bytes);

  void commit();

 private:
  [[noreturn]] void refuse() const;

  std::string path_;
  std::string target_;  // the path with its links followed
  std::string draft_;   // empty once committed, and for a pipe or a terminal, which is written directly
  int descriptor_ = -1;
};

inline void write_file(const std::string& path, std::string_view content) {
  AtomicFile file(path);
  file.write(content.data(), content.size());
  file.commit();
}

}  // namespace weft::detail
