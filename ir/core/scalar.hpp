#pragma once

#include <bit>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <type_traits>

#include "weft/ir/core/dtype.hpp"

namespace weft {

/// One number and its type. Scalars are equal when their types and bits are.
class Scalar {
 public:
  Scalar() = default;

  template <Element T>
  Scalar(T value) : dtype_(dtype_of<T>) {
    if constexpr (std::is_same_v<T, double>) {
      bits_ = std::bit_cast<std::uint64_t>(value);
    } else if constexpr (std::is_same_v<T, float>) {
      bits_ = std::bit_cast<std::uint32_t>(value);
    } else if constexpr (std::is_integral_v<T>) {
      bits_ = static_cast<std::uint64_t>(+value);
    } else {
      bits_ = value.bits;
    }
  }

  /// Takes as many of the low bits as the type has.
  static Scalar from_bits(DType type, std::uint64_t bits);

  [[nodiscard]] DType dtype() const { return dtype_; }

  /// Signed integers are sign-extended; everything else is zero-extended.
  [[nodiscard]] std::uint64_t bits() const { return bits_; }

  /// Converts as `cast` does in a kernel: floats round, integers wrap, and a float saturates in an integer.
  [[nodiscard]] Scalar cast(DType type) const;

  /// Like `cast`, but empty where an integer or boolean type cannot hold the value exactly.
  [[nodiscard]] std::optional<Scalar> fitted(DType type) const;

  /// The value, cast to T.
  template <Element T>
  [[nodiscard]] T as() const {
    const std::uint64_t bits = dtype_ == dtype_of<T> ? bits_ : cast(dtype_of<T>).bits_;
    if constexpr (std::is_same_v<T, double>) {
      return std::bit_cast<double>(bits);
    } else if constexpr (std::is_same_v<T, float>) {
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(bits);
    } else {
      return std::bit_cast<T>(static_cast<std::uint16_t>(bits));
    }
  }

  friend bool operator==(const Scalar&, const Scalar&) = default;

 private:
  DType dtype_ = i64;
  std::uint64_t bits_ = 0;
};

/// Floats print with the fewest digits that read back to the same value, and always look like floats.
std::ostream& operator<<(std::ostream& out, const Scalar& value);

}  // namespace weft
