// Regions and access maps against plain enumeration.
#include <random>
#include <set>

#include "tests/support/elements.hpp"
#include "tests/support/kernels.hpp"
#include "weft/ir/access/access_map.hpp"
#include "weft/ir/access/box_set.hpp"

namespace weft::test {
namespace {

std::int64_t drawn(std::mt19937& random, int lowest, int highest) {
  return lowest + static_cast<int>(random() % static_cast<unsigned>(highest - lowest + 1));
}

Box drawn_box(std::mt19937& random, int rank) {
  Box box;
  for (int axis = 0; axis < rank; ++axis) {
    box.lower.push_back(drawn(random, -5, 4));
    box.upper.push_back(box.lower[axis] + drawn(random, 1, 6));
  }
  return box;
}

std::multiset<Index> points_of(const detail::BoxSet& region) {
  std::multiset<Index> points;
  for (const Box& box : region) for_each_point(box, [&](const Index& point) { points.insert(point); });
  return points;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(accesses)

BOOST_AUTO_TEST_CASE(a_region_holds_each_of_its_cells_once) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  detail::BoxSet region;
  std::multiset<Index> expected;
  for (int turn = 0; turn < 200; ++turn) {
    const Box box = drawn_box(random, 3);
    std::multiset<Index> missing;
    for_each_point(box, [&](const Index& point) {
      if (expected.erase(point) == 0) missing.insert(point);
      if (turn % 2 == 0) expected.insert(point);
    });
    WEFT_CHECK(region.contains(box) == missing.empty());
    turn % 2 == 0 ? [&] { WEFT_CHECK(points_of(region.add(box)) == missing); }() : region.remove(box);
    WEFT_CHECK(points_of(region) == expected);
  }
}

BOOST_AUTO_TEST_CASE(images_and_preimages_are_tight) {
  std::mt19937 random(2);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int turn = 0; turn < 500; ++turn) {
    const std::int64_t lowest = drawn(random, -4, 4);
    const detail::AxisAccess map{0, drawn(random, -3, 3), lowest, lowest + drawn(random, 0, 2), drawn(random, 1, 3)};
    const Box cells = drawn_box(random, 1), elements = drawn_box(random, 1);
    Box touched{{0}, {0}}, touching{{0}, {0}};
    for (std::int64_t x = cells.lower[0]; x < cells.upper[0]; ++x) {
      for (std::int64_t k = map.lowest; k <= map.highest; ++k) {
        const std::int64_t index = (map.scale * x + k + 100 * map.divisor) / map.divisor - 100;
        touched = detail::hull(touched, {{index}, {index + 1}});
        if (elements.contains({{index}, {index + 1}})) touching = detail::hull(touching, {{x}, {x + 1}});
      }
    }
    BOOST_TEST(detail::image({map}, cells) == touched);
    const Box found = detail::preimage({map}, cells, elements);
    WEFT_CHECK(touching.empty() ? found.empty() : found == touching);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
