#pragma once

#include <istream>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/runtime/files/npy_header.hpp"
#include "weft/runtime/files/zip_archive.hpp"
#include "weft/runtime/npy.hpp"

namespace weft::detail {

/// Which array of a .npz archive to read: that of this name, or else its only one.
struct NpzChoice {
  std::string name{};
  bool by_name_only = false;
  std::vector<std::string> others{};  ///< an only array that has one of these names is meant for something else
};

/// The elements of a .npy file, or of one in a .npz archive, in the file's own order. The messages of its Errors go
/// after the file's name.
class NpyReader {
 public:
  /// Throws if the file is shorter than its header says, which may be any amount if it is damaged.
  NpyReader(const std::string& path, const NpzChoice& choice);

  [[nodiscard]] const NpyHeader& header() const { return header_; }

  /// Has `read` give this type. Floats must fit by their type, and integers and booleans by their values.
  void convert_to(DType dtype);

  /// Throws now what `read` would throw halfway, except for a pipe, which can be read only once.
  void verify();

  /// The next elements, as this machine stores them.
  void read(std::span<char> bytes);

 private:
  void start(std::unique_ptr<std::streambuf> bytes);
  void read_stored(std::span<char> bytes);
  [[noreturn]] void refuse_length() const;

  std::optional<ZipArchive> archive_;
  std::string member_;
  std::unique_ptr<std::streambuf> bytes_;
  std::istream in_{nullptr};
  NpyHeader header_;
  std::optional<DType> converted_;
  std::int64_t unread_ = 0;  // bytes of elements
};

/// All that the reader holds, as `load_npy` gives it.
Array read_array(NpyReader& reader, const NpyOptions& options);

}  // namespace weft::detail
