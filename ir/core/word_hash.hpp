#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace weft::detail {

/// A hash that any change to one word is certain to change.
class WordHash {
 public:
  void add(std::uint64_t word) { mix(chains_[count_++ % chains_.size()], word); }

  void add_bytes(const std::byte* bytes, std::size_t size) {
    // The chains overlap in the processor.
    auto chains = chains_;
    for (; size >= sizeof chains; size -= sizeof chains) {
#pragma GCC unroll 4
      for (std::uint64_t& chain : chains) {
        std::uint64_t word = 0;
        std::memcpy(&word, bytes, sizeof word);
        mix(chain, word);
        bytes += sizeof word;
      }
    }
    chains_ = chains;
    while (size > 0) {
      const std::size_t part = size < sizeof(std::uint64_t) ? size : sizeof(std::uint64_t);
      std::uint64_t word = 0;
      std::memcpy(&word, bytes, part);
      add(word);
      bytes += part;
      size -= part;
    }
  }

  [[nodiscard]] std::uint64_t value() const {
    std::uint64_t result = 0;
    for (const std::uint64_t chain : chains_) mix(result, chain);
    return result;
  }

 private:
  static void mix(std::uint64_t& chain, std::uint64_t word) {
    chain = (chain ^ word) * 0x9e3779b97f4a7c15;
    chain = (chain ^ chain >> 32) * 0xd6e8feb86659fd93;
    chain ^= chain >> 32;
  }

  std::array<std::uint64_t, 4> chains_{1, 2, 3, 4};
  std::size_t count_ = 0;
};

}  // namespace weft::detail
