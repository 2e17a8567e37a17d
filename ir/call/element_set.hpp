#pragma once

#include <cstdint>
#include <unordered_set>
#include <vector>

namespace weft::detail {

/// Some of an array's elements, by number. It costs in proportion to the cells that add to it, however large the array.
class ElementSet {
 public:
  ElementSet(std::int64_t elements, std::int64_t cells)
      : bits_(elements / most_bits_per_cell <= cells ? elements : 0) {}

  [[nodiscard]] bool contains(std::int64_t element) const {
    return bits_.empty() ? sparse_.contains(element) : bits_[element];
  }

  void insert(std::int64_t element) {
    if (bits_.empty()) {
      sparse_.insert(element);
    } else {
      bits_[element] = true;
    }
  }

 private:
  /// Clearing this many takes about as long as one insertion into a hash table.
  static constexpr std::int64_t most_bits_per_cell = 2048;

  std::vector<bool> bits_;
  std::unordered_set<std::int64_t> sparse_;
};

}  // namespace weft::detail
