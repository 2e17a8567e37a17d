#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>

#include "weft/runtime/view.hpp"

namespace weft {
class Array;

namespace detail {

class ArrayStorage;

enum class Intent : std::uint8_t { read, overwrite, read_write };

/// The part of a Guard that does not depend on the element type.
class Hold : public Geometry<Hold> {
 public:
  Hold(std::shared_ptr<ArrayStorage> storage, DType dtype, Intent intent, Device device, std::optional<void*> stream);
  Hold(Hold&& other) noexcept;
  Hold& operator=(Hold other) noexcept;
  ~Hold();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] Device device() const { return device_; }

  /// The hipStream_t or cudaStream_t for work on the elements; null on the host. Weft's later work waits for it.
  [[nodiscard]] void* stream() const { return stream_; }

  /// In elements. Component axes follow the axes.
  [[nodiscard]] std::int64_t stride(int dimension) const;
  [[nodiscard]] Index strides() const { return buffer_.strides; }

  /// The same memory as a kernel's argument, for as long as the guard lives.
  [[nodiscard]] View view() const& {
    note_bare_pointer();
    return {buffer_, rank_, device_};
  }
  void view() const&& = delete;

 protected:
  [[nodiscard]] const Buffer& layout() const { return buffer_; }

  /// Elements from the first to this one, which must exist.
  [[nodiscard]] std::int64_t offset(const std::int64_t* element, int count) const {
    if (count != buffer_.dimensions()) refuse_element(element, count);
    std::int64_t result = 0;
    for (int dimension = 0; dimension < count; ++dimension) {
      const std::int64_t lower = buffer_.box.lower[dimension];
      if (element[dimension] < lower || element[dimension] >= buffer_.box.upper[dimension]) {
        refuse_element(element, count);
      }
      result += (element[dimension] - lower) * buffer_.strides[dimension];
    }
    return result;
  }

  /// The same, for an element that the host is about to use.
  [[nodiscard]] std::int64_t offset_on_host(const std::int64_t* element, int count) const {
    if (!addressable_) refuse_access();
    const std::int64_t result = offset(element, count);
    if (is_watched_) note_touched(element);
    return result;
  }

  void note_bare_pointer() const;

  /// A user gets a pointer, and may keep it.
  void expose() const;

 private:
  friend class weft::Array;
  friend class Geometry<Hold>;
  [[noreturn]] void refuse_element(const std::int64_t* element, int count) const;
  [[noreturn]] void refuse_access() const;
  void note_touched(const std::int64_t* element) const;

  /// The memory, for a copy into the interior and this many ghost layers.
  [[nodiscard]] View view_to_fill(const Index& ghost) const;

  std::shared_ptr<ArrayStorage> storage_;
  Buffer buffer_;
  int rank_;
  Intent intent_;
  Device device_;
  void* stream_ = nullptr;
  bool addressable_;         // held, and on the host
  bool is_watched_ = false;  // a Simulation wants to know which ghosts it sets
};

}  // namespace detail

/// An Array's elements on one device. While it lives nobody else writes them, and unless T is const nobody else
/// reads them.
template <Element T>
class Guard : public detail::Hold {
 public:
  /// The first element, ghosts included, in the device's memory.
  [[nodiscard]] T* data() const& {
    expose();
    note_bare_pointer();
    return first();
  }
  void data() const&& = delete;  // the pointer would outlive the guard

  [[nodiscard]] View view() const& {
    expose();
    return Hold::view();
  }
  void view() const&& = delete;

  /// The element at these coordinates and then components, which are checked. Only on the host.
  template <std::integral... Coordinates>
  T& operator()(Coordinates... coordinates) const {
    const std::array<std::int64_t, sizeof...(Coordinates)> element{static_cast<std::int64_t>(coordinates)...};
    return first()[offset_on_host(element.data(), sizeof...(Coordinates))];
  }
  T& operator()(const Index& element) const { return first()[offset_on_host(element.begin(), element.size())]; }

  /// An element's address in the device's memory.
  [[nodiscard]] T* address(const Index& element) const& { return data() + offset(element.begin(), element.size()); }
  void address(const Index& element) const&& = delete;

 private:
  friend class Array;
  Guard(const std::shared_ptr<detail::ArrayStorage>& storage, detail::Intent intent, Device device,
        std::optional<void*> stream)
      : Hold(storage, dtype_of<T>, intent, device, stream) {}

  [[nodiscard]] T* first() const { return static_cast<T*>(layout().data); }
};

}  // namespace weft
