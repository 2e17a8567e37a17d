#include "weft/ir/core/scalar.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <ostream>
#include <string>

namespace weft {
namespace {

/// Exact for every type: long double has a 64-bit significand.
long double exact_value(Scalar value) {
  switch (value.dtype()) {
    case f16: return static_cast<float>(value.as<Float16>());
    case bf16: return static_cast<float>(value.as<BFloat16>());
    case f32: return value.as<float>();
    case f64: return value.as<double>();
    case u64: return static_cast<long double>(value.bits());
    default: return static_cast<long double>(static_cast<std::int64_t>(value.bits()));
  }
}

std::uint64_t saturate(double value, DType type) {
  if (std::isnan(value)) return 0;
  const int magnitude_bits = 8 * size_of(type) - (is_signed_integer(type) ? 1 : 0);
  const double beyond = std::ldexp(1.0, magnitude_bits);
  const std::uint64_t largest = ~std::uint64_t{0} >> (64 - magnitude_bits);
  if (value >= beyond) return largest;
  if (is_unsigned_integer(type)) return value <= 0 ? 0 : static_cast<std::uint64_t>(value);
  return value <= -beyond ? ~largest : static_cast<std::uint64_t>(static_cast<std::int64_t>(value));
}

double widened(Scalar value) {
  // Through SSE and not x87, so that a mode which flushes denormals applies as it does in a kernel.
  if (value.dtype() == f64) return value.as<double>();
  if (value.dtype() == f32) return value.as<float>();
  return static_cast<double>(exact_value(value));
}

}  // namespace

Scalar Scalar::from_bits(DType type, std::uint64_t bits) {
  const int unused = 64 - 8 * size_of(type);
  Scalar result;
  result.dtype_ = type;
  bits <<= unused;
  result.bits_ =
      is_signed_integer(type) ? static_cast<std::uint64_t>(static_cast<std::int64_t>(bits) >> unused) : bits >> unused;
  if (type == boolean) result.bits_ = result.bits_ != 0 ? 1 : 0;
  return result;
}

Scalar Scalar::cast(DType type) const {
  if (type == dtype_) return *this;
  const bool from_float = is_float(dtype_);
  switch (type) {
    case boolean: return from_float ? widened(*this) != 0 : bits_ != 0;
    case f16: return Float16(widened(*this));
    case bf16: return BFloat16(widened(*this));
    case f32: return dtype_ == f64 ? static_cast<float>(as<double>()) : static_cast<float>(exact_value(*this));
    case f64: return widened(*this);
    default: return from_bits(type, from_float ? saturate(widened(*this), type) : bits_);
  }
}

std::optional<Scalar> Scalar::fitted(DType type) const {
  const Scalar result = cast(type);
  if (is_float(type) || exact_value(result) == exact_value(*this)) return result;
  return std::nullopt;
}

std::ostream& operator<<(std::ostream& out, const Scalar& value) {
  if (value.dtype() == boolean) return out << (value.bits() != 0 ? "true" : "false");
  if (value.dtype() == u64) return out << std::to_string(value.bits());
  if (is_integer(value.dtype())) return out << std::to_string(value.as<std::int64_t>());
  std::array<char, 32> digits{};
  const char* end = value.dtype() == f64 ? std::to_chars(digits.begin(), digits.end(), value.as<double>()).ptr
                                         : std::to_chars(digits.begin(), digits.end(), value.as<float>()).ptr;
  const std::string_view text(digits.data(), end);
  return out << text << (text.find_first_of(".en") == std::string_view::npos ? ".0" : "");
}

}  // namespace weft
