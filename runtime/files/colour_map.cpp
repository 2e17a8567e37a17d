// The map is a spiral in Björn Ottosson's Oklab space, where distance is perceived difference: lightness and hue both
// move at a steady rate.
#include "weft/runtime/files/colour_map.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace weft::detail {
namespace {

std::uint8_t srgb_level(double linear) {
  const double light = std::clamp(linear, 0.0, 1.0);
  const double encoded = light <= 0.0031308 ? 12.92 * light : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
  return static_cast<std::uint8_t>(std::lround(255 * encoded));
}

Colour from_oklab(double lightness, double a, double b) {
  const double l = std::pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
  const double m = std::pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
  const double s = std::pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
  return {srgb_level(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
          srgb_level(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
          srgb_level(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

std::array<Colour, 256> colour_spiral() {
  std::array<Colour, 256> colours;
  for (std::size_t step = 0; step < colours.size(); ++step) {
    const double along = static_cast<double>(step) / (colours.size() - 1);
    const double hue = (310 - 205 * along) * std::numbers::pi / 180;
    // sRGB has no strong colours between blue and green.
    const double chroma = 0.095 + 0.25 * (along - 0.4) * (along - 0.4);
    colours[step] = from_oklab(0.27 + 0.66 * along, chroma * std::cos(hue), chroma * std::sin(hue));
  }
  return colours;
}

}  // namespace

Colour colour_of(double value, double lowest, double highest) {
  static const std::array<Colour, 256> colours = colour_spiral();
  if (std::isnan(value)) return {230, 30, 30};
  // The width of a range of huge numbers overflows unless they are halved.
  const double scale = std::isinf(highest - lowest) ? 0.5 : 1;
  const double along = (scale * value - scale * lowest) / (scale * highest - scale * lowest);
  return colours[std::lround((colours.size() - 1) * (std::isnan(along) ? 0.5 : std::clamp(along, 0.0, 1.0)))];
}

}  // namespace weft::detail
