#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weft::detail {

/// Values by key, in a folder that any number of processes share. It never fails: an entry that is damaged, foreign or
/// cannot be written is a miss. Past its limit, the entries that were used longest ago go.
class DiskCache {
 public:
  /// An empty folder or a limit of 0 turns it off.
  DiskCache(std::string folder, std::uint64_t limit_bytes) : folder_(std::move(folder)), limit_(limit_bytes) {}

  /// $WEFT_CACHE_DIR, or weft in $XDG_CACHE_HOME or ~/.cache, with $WEFT_CACHE_MB or 256 MiB. Throws if that is no
  /// number.
  static DiskCache from_environment();

  [[nodiscard]] std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view value) const;

 private:
  [[nodiscard]] bool is_on() const { return !folder_.empty() && limit_ > 0; }
  [[nodiscard]] std::string path_of(std::string_view key) const;

  std::string folder_;
  std::uint64_t limit_;
};

}  // namespace weft::detail
