#pragma once

#include <cstddef>

namespace weft::detail {

/// Zeros, aligned to 128 bytes. A large block lies on huge pages, each near the thread that will compute on it.
class HostMemory {
 public:
  /// The block is `planes` equal parts, and threads share each part in static slabs.
  explicit HostMemory(std::size_t bytes, std::size_t planes = 1);
  HostMemory(const HostMemory&) = delete;
  HostMemory& operator=(const HostMemory&) = delete;
  ~HostMemory();

  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  std::size_t bytes_;
  std::byte* data_;
};

}  // namespace weft::detail
