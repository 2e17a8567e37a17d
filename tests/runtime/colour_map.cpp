#include "weft/runtime/files/colour_map.hpp"

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <limits>

namespace {

// CIE L*, which the map is not built from.
double cie_lightness(weft::detail::Colour colour) {
  const auto linear = [](double level) {
    return level <= 10 ? level / 255 / 12.92 : std::pow((level / 255 + 0.055) / 1.055, 2.4);
  };
  return 116 * std::cbrt(0.2126 * linear(colour.red) + 0.7152 * linear(colour.green) + 0.0722 * linear(colour.blue)) -
         16;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(colour_map)
using weft::detail::colour_of;

BOOST_AUTO_TEST_CASE(lightness_rises_evenly) {
  const auto lightness = [](int step) { return cie_lightness(colour_of(step, 0, 15)); };
  const double mean = (lightness(15) - lightness(0)) / 15;
  BOOST_TEST(mean > 5);
  for (int step = 0; step < 15; ++step) BOOST_TEST(std::abs(lightness(step + 1) - lightness(step) - mean) < 0.2 * mean);
}

BOOST_AUTO_TEST_CASE(every_number_has_a_colour) {
  constexpr double huge = std::numeric_limits<double>::max();
  BOOST_CHECK(colour_of(2 * huge, 0, 1) == colour_of(1, 0, 1));
  BOOST_CHECK(colour_of(-3, 0, 1) == colour_of(0, 0, 1));
  BOOST_CHECK(colour_of(7, 7, 7) == colour_of(0.5, 0, 1));
  BOOST_CHECK(colour_of(0, -huge, huge) == colour_of(0.5, 0, 1));
  for (int step = 0; step < 256; ++step) BOOST_CHECK(colour_of(std::nan(""), 0, 1) != colour_of(step, 0, 255));
}

BOOST_AUTO_TEST_SUITE_END()
