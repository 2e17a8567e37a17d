// What the checks of a call cost, by counting.
#include <bit>

#include "tests/support/kernels.hpp"
#include "weft/ir/call/check_call.hpp"
#include "weft/ir/call/passed_checks.hpp"

namespace weft::test {
namespace {

/// Two listed cells of an array of 2^45 elements. The checks never touch it, and could not keep a bit for each.
struct VastArray {
  void check(const KernelFunction& function, std::int64_t step) {
    detail::CallArguments arguments{.version_of = [this](int /*field*/) { return version; }};
    for (const Parameter& parameter : function.parameters()) {
      if (parameter.name == "cells")
        arguments.buffers.push_back(View(rows.data(), {2, 1}, {.order = Order::C}).buffer());
      if (parameter.name == "u") arguments.buffers.push_back(imagined(1, std::int64_t{1} << 45));
      if (parameter.name == "wave") arguments.buffers.push_back(imagined(2, 100));
      if (parameter.name == "t") arguments.symbols.emplace_back(step);
    }
    detail::check_call(function, std::move(arguments));
  }

  static Buffer imagined(std::uintptr_t number, std::int64_t length) {
    return {.data = std::bit_cast<void*>(number << 56), .box = {{0}, {length}}, .strides = {1}, .ghost = {0}};
  }

  [[nodiscard]] std::int64_t visits() const { return detail::PassedChecks::runs() - visits_before; }

  std::int64_t visits_before = detail::PassedChecks::runs();
  Field cells = Field::index_list("cells", 1), u{"u", 1}, wave{"wave", 1};
  Symbol t{"t", i64};
  std::array<std::int64_t, 2> rows{12, std::int64_t{1} << 44};
  std::uint64_t version = 1;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(call_checks, VastArray)

BOOST_AUTO_TEST_CASE(a_list_is_read_again_only_if_it_has_changed) {
  const KernelFunction source = create_kernel(u() += wave.at(t), {.index_field = cells});
  for (int step = 0; step < 100; ++step) check(source, step);
  BOOST_TEST(visits() == 2);  // one for its bounds, one for collisions
  WEFT_CHECK_REFUSED("'wave'", check(source, 100));
  rows[1] = 12;
  ++version;
  WEFT_CHECK_REFUSED("written by row 0 of 'cells' and written by row 1", check(source, 0));
}

BOOST_AUTO_TEST_CASE(a_symbol_counts_only_where_it_changes_what_the_rows_do) {
  const KernelFunction pulse = create_kernel(when(t < 50, u() = 1), {.index_field = cells});
  for (int step = 0; step < 100; ++step) check(pulse, step);
  BOOST_TEST(visits() == 3);  // intervals settle the bounds of a store that is switched off

  const KernelFunction moving = create_kernel(u(t) = 1, {.index_field = cells});
  check(moving, -12);
  WEFT_CHECK_REFUSED("row 0 of 'cells'", check(moving, -13));
}

BOOST_AUTO_TEST_CASE(a_program_does_not_check_its_list_in_each_step) {
  const Field signal("signal", 1, {.shape = {100}});
  const Statement source = stage(u() += signal.at(time_step()), {.index_field = cells});
  const Array list = listed(i64, {1, 3}, 1), wavelet = filled({100}, {}, constant(1));
  Simulation sim({source}, Grid({4}), {.arrays = {{cells, list}, {signal, wavelet}}});
  for (int first = 0; first < 2; ++first) sim.run();
  const std::int64_t before = visits();
  sim.run(40);
  for (int step = 0; step < 10; ++step) sim.run();
  BOOST_TEST(visits() == before);
  WEFT_CHECK(holds(sim.array(u), {0, 52, 0, 52}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
