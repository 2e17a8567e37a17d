#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <vector>

#include "weft/ir/core/limits.hpp"

namespace weft {

/// A short list of integers, one per axis: a shape, a coordinate, an offset or strides. It never allocates.
class Index {
 public:
  static constexpr int capacity = limits::axes + limits::component_axes;

  /// Lets braces mix int, size_t and the like without narrowing.
  struct Entry {
    template <std::integral T>
    Entry(T number) : value(static_cast<std::int64_t>(number)) {}
    std::int64_t value;
  };

  Index() = default;
  Index(std::initializer_list<Entry> entries) {
    for (const Entry entry : entries) push_back(entry.value);
  }
  template <std::integral T>
  Index(const std::vector<T>& entries) {
    for (const Entry entry : entries) push_back(entry.value);
  }
  template <std::integral T, std::size_t N>
  Index(const std::array<T, N>& entries) {
    for (const Entry entry : entries) push_back(entry.value);
  }

  static Index filled(int size, std::int64_t value);

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  std::int64_t& operator[](int axis) { return entries_[axis]; }
  std::int64_t operator[](int axis) const { return entries_[axis]; }
  std::int64_t* begin() { return entries_.data(); }
  std::int64_t* end() { return entries_.data() + size_; }
  [[nodiscard]] const std::int64_t* begin() const { return entries_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return entries_.data() + size_; }
  void push_back(std::int64_t value);

  /// The product of the entries, which is 1 when there are none. Throws if it overflows.
  [[nodiscard]] std::int64_t product() const;

  friend bool operator==(const Index& a, const Index& b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }
  friend bool operator<(const Index& a, const Index& b) {
    return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<std::int64_t, capacity> entries_{};
  int size_ = 0;
};

std::ostream& operator<<(std::ostream& out, const Index& index);

}  // namespace weft
