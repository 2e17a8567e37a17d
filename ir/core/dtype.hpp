#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <type_traits>

namespace weft {

/// An element type. f16 and bf16 are for storage: they load as f32.
enum class DType : std::uint8_t { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64 };
using enum DType;

/// The host's view of an f16 element.
struct Float16 {
  std::uint16_t bits = 0;
  Float16() = default;
  Float16(double value);  ///< rounds to nearest, ties to even
  operator float() const;
};

/// The host's view of a bf16 element.
struct BFloat16 {
  std::uint16_t bits = 0;
  BFloat16() = default;
  BFloat16(double value);  ///< rounds to nearest, ties to even
  operator float() const;
};

constexpr bool is_float(DType type) { return type >= f16; }
constexpr bool is_signed_integer(DType type) { return type >= i8 && type <= i64; }
constexpr bool is_unsigned_integer(DType type) { return type >= u8 && type <= u64; }
constexpr bool is_integer(DType type) { return is_signed_integer(type) || is_unsigned_integer(type); }

/// Bytes per element.
constexpr int size_of(DType type) {
  if (type == boolean || type == i8 || type == u8) return 1;
  if (type == i16 || type == u16 || type == f16 || type == bf16) return 2;
  return type == i32 || type == u32 || type == f32 ? 4 : 8;
}

std::string_view name_of(DType type);
std::ostream& operator<<(std::ostream& out, DType type);

/// A C++ type that matches an element type.
template <class T>
concept Element = (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::is_same_v<std::remove_cv_t<T>, Float16> ||
                  std::is_same_v<std::remove_cv_t<T>, BFloat16>;

namespace detail {

constexpr DType integer_type(std::size_t bytes, bool is_signed) {
  if (bytes == 1) return is_signed ? i8 : u8;
  if (bytes == 2) return is_signed ? i16 : u16;
  if (bytes == 4) return is_signed ? i32 : u32;
  return is_signed ? i64 : u64;
}

template <class T>
constexpr DType element_type() {
  if (std::is_same_v<T, bool>) return boolean;
  if (std::is_same_v<T, Float16>) return f16;
  if (std::is_same_v<T, BFloat16>) return bf16;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? f32 : f64;
  return integer_type(sizeof(T), std::is_signed_v<T>);
}

/// The type in which elements of `type` are computed.
constexpr DType loaded_type(DType type) { return type == f16 || type == bf16 ? f32 : type; }

}  // namespace detail

template <Element T>
inline constexpr DType dtype_of = detail::element_type<std::remove_cv_t<T>>();

}  // namespace weft
