#include "weft/runtime/files/npy_reader.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iterator>
#include <limits>
#include <system_error>
#include <utility>

#include "weft/ir/core/float_mode.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/core/scalar.hpp"

namespace weft::detail {
namespace {

std::int64_t element_bytes(const NpyHeader& header) {
  return Index{header.extents.product(), size_of(header.dtype)}.product();
}

/// NumPy's name for a member.
std::string array_name(const std::string& member) { return member.substr(0, member.size() - std::strlen(".npy")); }

std::string chosen_member(std::vector<std::string> members, const NpzChoice& choice) {
  // macOS adds a member under __MACOSX for each file that it packs.
  std::erase_if(members,
                [](const std::string& name) { return !name.ends_with(".npy") || name.starts_with("__MACOSX/"); });
  if (members.empty()) fail("it is a zip archive, but no .npz file: it holds no .npy file");
  if (const auto named = std::ranges::find(members, choice.name, array_name); named != members.end()) return *named;
  if (members.size() == 1 && !choice.by_name_only && std::ranges::count(choice.others, array_name(members[0])) == 0) {
    return members[0];
  }
  std::string names;
  for (const std::string& member : members) names += concat(names.empty() ? "" : ", ", quote(array_name(member)));
  if (choice.name.empty()) fail("it holds the arrays ", names, "; choose one with the option 'name'");
  fail("it has no array called ", quote(choice.name), ", only ", names);
}

/// A long double holds every integer of 64 bits.
bool holds_same_number(Scalar integer, Scalar converted) {
  if (!is_float(converted.dtype())) return integer.fitted(converted.dtype()).has_value();
  const auto exact = integer.dtype() == u64 ? static_cast<long double>(integer.bits())
                                            : static_cast<long double>(integer.as<std::int64_t>());
  return exact == converted.as<double>();
}

void convert_elements(DType from, std::span<const char> stored, DType to, std::span<char> bytes) {
  const FloatModeScope mode(false);
  const std::size_t from_size = size_of(from), to_size = size_of(to);
  for (std::size_t k = 0; k < bytes.size() / to_size; ++k) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &stored[k * from_size], from_size);
    const Scalar value = Scalar::from_bits(from, bits);
    const Scalar converted = value.cast(to);
    if (!is_float(from) && !holds_same_number(value, converted)) {
      fail("it holds ", from, ", and ", to, " cannot hold its element ", value, "; use ", from,
           ", or convert the file with NumPy's astype");
    }
    bits = converted.bits();
    std::memcpy(&bytes[k * to_size], &bits, to_size);
  }
}

}  // namespace

NpyReader::NpyReader(const std::string& path, const NpzChoice& choice) {
  auto file = std::make_unique<std::filebuf>();
  struct stat about{};
  if (file->open(path, std::ios::in | std::ios::binary) == nullptr || stat(path.c_str(), &about) != 0) {
    fail(std::generic_category().message(errno));
  }
  if (S_ISDIR(about.st_mode)) fail("it is a folder");
  if (file->sgetc() != 'P') {  // as in the "PK" that starts a zip file
    start(std::move(file));
    if (S_ISREG(about.st_mode) && about.st_size - in_.tellg() < unread_) refuse_length();
    return;
  }
  if (file->snextc() != 'K') fail("it is not a .npy file, which numpy.save writes");
  archive_ = S_ISREG(about.st_mode)
                 ? ZipArchive::from_file(path)
                 : ZipArchive::from_bytes('P' + std::string(std::istreambuf_iterator(file.get()), {}));
  member_ = chosen_member(archive_->names(), choice);
  start(archive_->open(member_));
  if (std::cmp_less(archive_->length_of(member_), unread_)) refuse_length();
}

void NpyReader::start(std::unique_ptr<std::streambuf> bytes) {
  in_.rdbuf(bytes.get());
  bytes_ = std::move(bytes);
  if (archive_) in_.exceptions(std::ios::badbit);  // which passes on the archive's own Errors
  header_ = read_npy_header(in_);
  unread_ = element_bytes(header_);
  if (unread_ == 0) read_stored({});  // which reaches the checksum
}

void NpyReader::convert_to(DType dtype) {
  const DType stored = header_.dtype;
  if (dtype == stored) return;
  if (is_float(stored) && (!is_float(dtype) || size_of(dtype) <= size_of(stored))) {
    fail("it holds ", stored, ", which does not convert to ", dtype, " without loss; ask for ", stored,
         ", or convert the file with NumPy's astype");
  }
  converted_ = dtype;
}

void NpyReader::verify() {
  const std::streampos first = in_.tellg();
  const bool may_lose = converted_ && !is_float(header_.dtype);
  if (!archive_ && (!may_lose || first < 0)) return;
  constexpr std::int64_t elements_at_once = 1 << 16;
  for (std::vector<char> scratch; unread_ > 0; read(scratch)) {
    const std::int64_t elements = std::min(elements_at_once, unread_ / size_of(header_.dtype));
    scratch.resize(elements * size_of(converted_.value_or(header_.dtype)));
  }
  if (archive_) {
    start(archive_->open(member_));
  } else {
    in_.seekg(first);
    unread_ = element_bytes(header_);
  }
}

void NpyReader::read(std::span<char> bytes) {
  if (!converted_) {
    read_stored(bytes);
    return;
  }
  std::vector<char> stored(bytes.size() / size_of(*converted_) * size_of(header_.dtype));
  read_stored(stored);
  convert_elements(header_.dtype, stored, *converted_, bytes);
}

void NpyReader::read_stored(std::span<char> bytes) {
  if (!in_.read(bytes.data(), std::ssize(bytes))) refuse_length();
  unread_ -= std::ssize(bytes);
  // A member's checksum is compared at its end.
  if (archive_ && unread_ == 0) in_.ignore(std::numeric_limits<std::streamsize>::max());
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
