#pragma once

#include <cstdint>

namespace weft::detail {

/// A colour in sRGB.
struct Colour {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;

  friend bool operator==(const Colour&, const Colour&) = default;
};

/// From dark violet at `lowest` through blue and green to yellow at `highest`, with equal steps looking equally large,
/// in grey too. Values beyond the ends get the ends' colours, an empty range gets the middle, and NaN is red.
Colour colour_of(double value, double lowest, double highest);

}  // namespace weft::detail
