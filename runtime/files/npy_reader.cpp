#include "weft/runtime/files/npy_reader.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

std::int64_t element_bytes(const NpyHeader& header) {
  return Index{header.extents.product(), size_of(header.dtype)}.product();
}

}  // namespace

NpyReader::NpyReader(const std::string& path) : in_(path, std::ios::binary) {
  struct stat file{};
  if (!in_ || stat(path.c_str(), &file) != 0) fail(std::generic_category().message(errno));
  if (S_ISDIR(file.st_mode)) fail("it is a folder");
  header_ = read_npy_header(in_);
  if (S_ISREG(file.st_mode) && file.st_size - in_.tellg() < element_bytes(header_)) refuse_length();
}

void NpyReader::read(std::span<char> bytes) {
  if (!in_.read(bytes.data(), std::ssize(bytes))) refuse_length();
  const int size = size_of(header_.dtype);
  if (header_.dtype == boolean) {
    for (char& byte : bytes) byte = static_cast<char>(byte != 0);
  } else if (header_.big_endian) {
    for (auto element = bytes.begin(); element != bytes.end(); element += size) std::reverse(element, element + size);
  }
}

void NpyReader::refuse_length() const {
  fail("it is cut short: the shape ", header_.extents, " needs ", element_bytes(header_), " bytes");
}

}  // namespace weft::detail
