#pragma once

#include <cstdint>
#include <memory>
#include <streambuf>
#include <string>
#include <vector>

struct zip;

namespace weft::detail {

/// A zip file, for reading. The messages of its Errors go after the file's name.
class ZipArchive {
 public:
  static ZipArchive from_file(const std::string& path);
  static ZipArchive from_bytes(std::string bytes);

  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] std::uint64_t length_of(const std::string& name) const;

  /// A member's bytes, unpacked as they are read. Damage throws an Error, at the latest on reading past the last byte.
  [[nodiscard]] std::unique_ptr<std::streambuf> open(const std::string& name) const;

 private:
  std::shared_ptr<zip> archive_;
};

}  // namespace weft::detail
