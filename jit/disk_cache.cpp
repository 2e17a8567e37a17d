// An entry is a line with the format's version and a checksum, the whole key, and the value. It is written under
// another name and then renamed, so nobody sees half of one. Entries are spread over 16 subfolders, each with its share
// of the limit, so that a store has few files to look through.
#include "weft/jit/disk_cache.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

constexpr int cache_subfolders = 16;
constexpr std::string_view cache_suffix = ".weft-cache";

/// FNV-1a.
std::uint64_t cache_hash(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
  return hash;
}

std::string entry_header(std::string_view key, std::string_view value) {
  return fmt::format("weft cache 1 {:016x} {:016x} {:016x}\n", key.size(), value.size(), cache_hash(value));
}

std::string_view cache_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Entries hold code that will run, so those of other users do not count.
std::string read_own_file(const std::string& path, std::uint64_t limit) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return {};
  std::string bytes;
  struct stat status{};
  if (fstat(file, &status) == 0 && status.st_uid == geteuid() && std::cmp_less_equal(status.st_size, limit)) {
    bytes.resize(status.st_size);
    bytes.resize(std::max<ssize_t>(read(file, bytes.data(), bytes.size()), 0));
    futimens(file, nullptr);  // marks it as used
  }
  close(file);
  return bytes;
}

void make_folders_for(const std::string& path) {
  for (std::size_t slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    mkdir(path.substr(0, slash).c_str(), S_IRWXU);
  }
}

void replace_file(const std::string& path, std::string_view bytes) {
  std::string draft = path + ".XXXXXX";
  const int file = mkostemp(draft.data(), O_CLOEXEC);
  if (file < 0) return;
  const bool written = write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  if (close(file) != 0 || !written || std::rename(draft.c_str(), path.c_str()) != 0) unlink(draft.c_str());
}

/// Drafts that a killed process left behind go the same way as entries. Other files are left alone.
void trim_folder(const std::string& folder, std::uint64_t limit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) return;
  std::vector<std::tuple<std::int64_t, std::int64_t, std::uint64_t, std::string>> files;
  while (const dirent* entry = readdir(listing.get())) {
    const std::string name = entry->d_name;
    struct stat status{};
    if (name.find(cache_suffix) == std::string::npos || stat((folder + name).c_str(), &status) != 0) continue;
    files.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size, name);
  }
  std::ranges::sort(files, std::greater());
  std::uint64_t total = 0;
  for (const auto& [seconds, nanoseconds, bytes, name] : files) {
    total += bytes;
    if (total > limit) unlink((folder + name).c_str());
  }
}

}  // namespace

DiskCache DiskCache::from_environment() {
  std::uint32_t megabytes = 256;
  if (const std::string_view text = cache_variable("WEFT_CACHE_MB"); !text.empty()) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), megabytes);
    if (error != std::errc() || end != text.end()) {
      fail("'WEFT_CACHE_MB' must be a whole number of MiB, or 0 for no cache, but is ", quote(text));
    }
  }
  std::string folder(cache_variable("WEFT_CACHE_DIR"));
  for (const auto& [name, below] : {std::pair{"XDG_CACHE_HOME", "/weft"}, std::pair{"HOME", "/.cache/weft"}}) {
    if (folder.empty() && !cache_variable(name).empty()) folder = concat(cache_variable(name), below);
  }
  return {std::move(folder), std::uint64_t{megabytes} << 20};
}

std::string DiskCache::path_of(std::string_view key) const {
  const std::uint64_t hash = cache_hash(key);
  return fmt::format("{}/{:x}/{:016x}{}", folder_, hash % 65521 % cache_subfolders, hash, cache_suffix);
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  if (!is_on()) return std::nullopt;
  const std::string entry = read_own_file(path_of(key), limit_);
  const std::size_t start = entry_header("", "").size() + key.size();
  if (entry.size() < start) return std::nullopt;
  std::string value = entry.substr(start);
  if (!entry.starts_with(entry_header(key, value).append(key))) return std::nullopt;
  return value;
}

void DiskCache::store(std::string_view key, std::string_view value) const {
  const std::string entry = entry_header(key, value).append(key).append(value);
  if (!is_on() || entry.size() > limit_ / cache_subfolders) return;
  const std::string path = path_of(key);
  make_folders_for(path);
  replace_file(path, entry);
  trim_folder(path.substr(0, path.rfind('/') + 1), limit_ / cache_subfolders);
}

}  // namespace weft::detail
