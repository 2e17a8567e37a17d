#include "weft/ir/core/dtype.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <ostream>

namespace weft {
namespace {

/// A 16-bit IEEE format. The conversions use exact operations only, so the rounding mode does not matter.
struct ShortFormat {
  int fraction_bits;
  int bias;

  [[nodiscard]] int infinity() const { return (2 * bias + 1) << fraction_bits; }

  [[nodiscard]] int encode_magnitude(double magnitude) const {
    if (std::isnan(magnitude)) return infinity() | 1 << (fraction_bits - 1);
    if (magnitude >= std::ldexp(1.0, bias + 1)) return infinity();
    const int exponent = magnitude == 0 ? 1 - bias : std::max(std::ilogb(magnitude), 1 - bias);
    const double units = std::ldexp(magnitude, fraction_bits - exponent);
    const int below = static_cast<int>(units);
    const double rest = units - below;
    const int nearest = below + (rest > 0.5 || (rest == 0.5 && below % 2 == 1) ? 1 : 0);
    // The hidden bit, and a carry out of the fraction, add themselves to the exponent.
    return ((exponent + bias - 1) << fraction_bits) + nearest;
  }

  [[nodiscard]] std::uint16_t encode(double value) const {
    return static_cast<std::uint16_t>(encode_magnitude(std::abs(value)) | (std::signbit(value) ? 0x8000 : 0));
  }

  [[nodiscard]] float decode(std::uint16_t bits) const {
    const int magnitude = bits & 0x7fff;
    const int exponent = std::max(magnitude >> fraction_bits, 1);
    double value = std::ldexp(magnitude - ((exponent - 1) << fraction_bits), exponent - bias - fraction_bits);
    if (magnitude == infinity()) value = std::numeric_limits<double>::infinity();
    if (magnitude > infinity()) value = std::numeric_limits<double>::quiet_NaN();
    return static_cast<float>(magnitude == bits ? value : -value);
  }
};

constexpr ShortFormat half_format{.fraction_bits = 10, .bias = 15};
constexpr ShortFormat bfloat_format{.fraction_bits = 7, .bias = 127};

}  // namespace

Float16::Float16(double value) : bits(half_format.encode(value)) {}
Float16::operator float() const { return half_format.decode(bits); }
BFloat16::BFloat16(double value) : bits(bfloat_format.encode(value)) {}
BFloat16::operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

std::string_view name_of(DType type) {
  static constexpr std::array<std::string_view, 13> names{"boolean", "i8",  "i16", "i32",  "i64", "u8", "u16",
                                                          "u32",     "u64", "f16", "bf16", "f32", "f64"};
  return names.at(static_cast<std::size_t>(type));
}

std::ostream& operator<<(std::ostream& out, DType type) { return out << name_of(type); }

}  // namespace weft
