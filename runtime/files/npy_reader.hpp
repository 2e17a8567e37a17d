#pragma once

#include <fstream>
#include <span>
#include <string>

#include "weft/runtime/files/npy_header.hpp"

namespace weft::detail {

/// The elements of a .npy file in its own order. The messages of its Errors go after the file's name.
class NpyReader {
 public:
  /// Throws if the file is shorter than its header says, which may be any amount if it is damaged.
  explicit NpyReader(const std::string& path);

  [[nodiscard]] const NpyHeader& header() const { return header_; }

  /// The next elements, as this machine stores them.
  void read(std::span<char> bytes);

 private:
  [[noreturn]] void refuse_length() const;

  std::ifstream in_;
  NpyHeader header_;
};

}  // namespace weft::detail
