#include "weft/runtime/files/zip_archive.hpp"

#include <zip.h>

#include <array>
#include <utility>

#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

[[noreturn]] void refuse_archive(const std::string& reason) {
  fail("it is a zip archive such as .npz, but is damaged, cut short or packed in an unknown way: ", reason);
}

template <class MakeSource>
zip_t* open_archive(const MakeSource& make_source) {
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, void (*)(zip_error_t*)> error_guard(&error, zip_error_fini);
  zip_source_t* source = make_source(&error);
  if (zip_t* archive = source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr) return archive;
  zip_source_free(source);
  refuse_archive(zip_error_strerror(&error));
}

class MemberBuffer final : public std::streambuf {
 public:
  MemberBuffer(std::shared_ptr<zip_t> archive, const std::string& name)
      : archive_(std::move(archive)), member_(zip_fopen(archive_.get(), name.c_str(), 0), zip_fclose) {
    if (!member_) refuse_archive(zip_strerror(archive_.get()));
  }

 protected:
  int_type underflow() override {
    const zip_int64_t count = zip_fread(member_.get(), chunk_.data(), chunk_.size());
    if (count < 0) refuse_archive(zip_file_strerror(member_.get()));
    setg(chunk_.data(), chunk_.data(), chunk_.data() + count);
    return count == 0 ? traits_type::eof() : traits_type::to_int_type(chunk_[0]);
  }

 private:
  std::shared_ptr<zip_t> archive_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member_;
  std::array<char, 1 << 16> chunk_{};
};

}  // namespace

ZipArchive ZipArchive::from_file(const std::string& path) {
  ZipArchive result;
  result.archive_ = {
      open_archive([&](zip_error_t* error) { return zip_source_file_create(path.c_str(), 0, -1, error); }),
      zip_discard};
  return result;
}

ZipArchive ZipArchive::from_bytes(std::string bytes) {
  const auto kept = std::make_shared<const std::string>(std::move(bytes));
  ZipArchive result;
  result.archive_ = {
      open_archive([&](zip_error_t* error) { return zip_source_buffer_create(kept->data(), kept->size(), 0, error); }),
      [kept](zip_t* archive) { zip_discard(archive); }};
  return result;
}

std::vector<std::string> ZipArchive::names() const {
  std::vector<std::string> found;
  for (zip_int64_t number = 0; number < zip_get_num_entries(archive_.get(), 0); ++number) {
    const char* name = zip_get_name(archive_.get(), number, 0);
    if (name == nullptr) refuse_archive(zip_strerror(archive_.get()));
    found.emplace_back(name);
  }
  return found;
}

std::uint64_t ZipArchive::length_of(const std::string& name) const {
  zip_stat_t about;
  if (zip_stat(archive_.get(), name.c_str(), 0, &about) != 0) refuse_archive(zip_strerror(archive_.get()));
  return about.size;
}

std::unique_ptr<std::streambuf> ZipArchive::open(const std::string& name) const {
  return std::make_unique<MemberBuffer>(archive_, name);
}

}  // namespace weft::detail
