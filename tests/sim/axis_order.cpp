#include <algorithm>
#include <numeric>

#include "tests/support/simulations.hpp"

namespace weft::test {
namespace {

Index axes_by_stride(const Array& array) {
  const Index strides = array.read<double>().strides();
  std::vector<int> axes(array.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, {}, [&](int axis) { return strides[axis]; });
  return axes;
}

/// Of the shape (4, 5, 6).
Array borrowed_with(std::vector<double>& memory, const Index& strides) {
  memory.assign(120, 0);
  return Array::borrow(View(memory.data(), {4, 5, 6}, {.strides = strides}));
}

double cell_number(const Index& at) { return static_cast<double>(100 * at[0] + 10 * at[1] + at[2]); }

}  // namespace

BOOST_AUTO_TEST_SUITE(device_axis_order)

BOOST_AUTO_TEST_CASE(allocated_fields_take_the_order_of_given_arrays) {
  const Field u("u", 3), v("v", 3, {.components = {2}}), plane("plane", 2, {.axes = {0, 2}});
  const Field coarse("coarse", 3, {.shape = {2, 2, 3}});
  const Program step{v()[1] = u() + plane(), coarse() = u.at(2 * coord(0), 2 * coord(1), 2 * coord(2))};
  struct Case {
    Index strides, order, order_of_plane;
  };
  for (const auto& [strides, order, order_of_plane] :
       {Case{{1, 4, 20}, {0, 1, 2}, {0, 1}}, Case{{30, 6, 1}, {2, 1, 0}, {1, 0}}, Case{{5, 1, 20}, {1, 0, 2}, {0, 1}},
        Case{{6, 24, 1}, {2, 0, 1}, {1, 0}}}) {
    std::vector<double> memory;
    Simulation sim = simulate(step, {4, 5, 6}, {.arrays = {{u, borrowed_with(memory, strides)}}});
    assign(sim, u, cell_number);
    sim.run();
    BOOST_TEST(axes_by_stride(sim.array(v)) == order);
    BOOST_TEST(axes_by_stride(sim.array(coarse)) == order);
    BOOST_TEST(axes_by_stride(Array::copy_of(sim.array(coarse))) == order);
    BOOST_TEST(axes_by_stride(sim.array(plane)) == order_of_plane);
    BOOST_TEST(interior_holds(sim, v, [](const Index& at) { return at[3] == 1 ? cell_number(at) : 0; }));
    BOOST_TEST(interior_holds(sim, coarse, [](const Index& at) { return 2 * cell_number(at); }));
  }
}

BOOST_AUTO_TEST_CASE(binding_another_order_keeps_values_and_handles) {
  const Field u("u", 3), sum("sum", 3), held("held", 3);
  std::vector<double> memory;
  Simulation sim = simulate({sum() += u(), held() += 1}, {4, 5, 6});
  const Array handle = sim.array(held);
  assign(sim, u, cell_number);
  sim.run();
  sim.bind(u, borrowed_with(memory, {30, 6, 1}));
  sim.fill(u, 1000);
  sim.run();
  BOOST_TEST(plan_says(sim, "the axes in the order (2, 1, 0)"));
  BOOST_TEST(axes_by_stride(sim.array(sum)) == Index({2, 1, 0}));
  BOOST_TEST(interior_holds(sim, sum, [](const Index& at) { return 1000 + cell_number(at); }));
  BOOST_TEST(holds(handle, constant(2)));
}

BOOST_AUTO_TEST_CASE(most_bytes_decide) {
  const Field a("a", 3), b("b", 3), c("c", 3), sum("sum", 3);
  std::vector<double> first, second;
  Simulation sim = simulate(
      {sum() = a() + b() + c()}, {4, 5, 6},
      {.arrays = {
           {a, Array({4, 5, 6})}, {b, borrowed_with(first, {30, 6, 1})}, {c, borrowed_with(second, {30, 6, 1})}}});
  BOOST_TEST(axes_by_stride(sim.array(sum)) == Index({2, 1, 0}));
}

BOOST_AUTO_TEST_CASE(an_axis_of_one_cell_says_nothing) {
  const Field u("u", 2), v("v", 2);
  std::vector<double> memory(8);
  const Array column = Array::borrow(View(memory.data(), {8, 1}, {.order = Order::C}));
  Simulation sim = simulate({v() = u()}, {8, 1}, {.arrays = {{u, column}}});
  BOOST_TEST(sim.array(v).read<double>().strides()[0] == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
