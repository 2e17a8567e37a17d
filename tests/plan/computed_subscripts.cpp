// Inlining at any subscripts, and cutting kernels so that most cells read at plain offsets.
#include "tests/support/simulations.hpp"
#include "weft/plan/plan.hpp"

namespace weft::test {
namespace {

struct Square {
  static constexpr std::int64_t n = 96;
  Field u{"u", 2}, v{"v", 2}, t = Field::temporary("t", 2);
  Expr x = coord(0), y = coord(1);

  [[nodiscard]] Simulation after(const Program& step) const {
    Simulation sim(step, Grid({n, n}), {.device = default_device(), .plan = {.tile = false}});
    assign(sim, u);
    sim.run();
    return sim;
  }

  static bool has_array(const Simulation& sim, const Field& field) {
    return sim.plan().fields[sim.plan().number_of(field)].storage != detail::Storage::none;
  }

  /// The most cells of any kernel that reads at fixed offsets alone.
  static std::int64_t plain_cells(const Simulation& sim) {
    std::int64_t most = 0;
    detail::for_each_task<detail::KernelTask>(sim.plan().step, [&](const detail::KernelTask& task) {
      const auto is_plain = [](const detail::FieldAccess& access) { return access.offset.has_value(); };
      if (std::ranges::all_of(task.accesses, is_plain)) most = std::max(most, task.box.cells());
    });
    return most;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(device_computed_subscripts, Square)

BOOST_AUTO_TEST_CASE(tags_decide_whether_a_temporary_is_stored) {
  const Field cheap = Field::temporary("cheap", 2, {.tags = {tags::stored}});
  const Field dear = Field::temporary("dear", 2, {.tags = {tags::inlined}});
  const auto spread = [&](const Field& from) { return v() = from(1, 0) + from(-1, 0) + from(0, 1) + from(0, -1); };
  const auto is_stored = [&](const Field& field, const Expr& value) {
    return has_array(Simulation({field() = value, spread(field)}, Grid({n, n})), field);
  };
  BOOST_TEST((!is_stored(t, 2 * u()) && is_stored(cheap, 2 * u())));
  BOOST_TEST((is_stored(t, exp(sin(u()))) && !is_stored(dear, exp(sin(u())))));
}

BOOST_AUTO_TEST_CASE(a_temporary_is_inlined_where_it_is_transposed_reversed_or_coarsened) {
  Simulation sim = after({t() = 2 * u() + x, v() = t.at(y, x) - t.at(n - 1 - x, y / 2)});
  BOOST_TEST(!has_array(sim, t));
  const auto value = [](std::int64_t i, std::int64_t j) { return 2 * scattered_at(i, j) + static_cast<double>(i); };
  BOOST_CHECK(
      interior_holds(sim, v, [&](const Index& e) { return value(e[1], e[0]) - value(n - 1 - e[0], e[1] / 2); }));
}

BOOST_AUTO_TEST_CASE(an_inlined_loop_does_not_capture_the_index_of_its_reader) {
  const Symbol k("k");
  const Field sums = Field::temporary("sums", 2, {.tags = {tags::inlined}});
  Simulation sim = after({sums() = sum_over(k, 0, 3, u.at(x, k) * y), v() = sum_over(k, 2, 4, sums.at(k, y))});
  BOOST_TEST(!has_array(sim, sums));
  double total = 0;
  for (int i = 2; i < 4; ++i) total += scattered_at(i, 0) + scattered_at(i, 1) + scattered_at(i, 2);
  BOOST_CHECK(interior_holds(sim, v, [&](const Index& e) { return total * static_cast<double>(e[1]); }));
}

BOOST_AUTO_TEST_CASE(the_passes_of_a_loop_count_as_repetitions) {
  const Symbol k("k");
  BOOST_TEST(has_array(after({t() = sqrt(abs(u())), v() = sum_over(k, 0, n, t.at(x, k))}), t));
}

BOOST_AUTO_TEST_CASE(an_index_that_may_stray_keeps_its_check) {
  WEFT_CHECK_REFUSED("'t'", after({t() = x + y, v() = t.at(cast(i64, abs(u())) + n, y)}));
}

BOOST_AUTO_TEST_CASE(remainders_and_clamps_are_left_to_the_rims) {
  Simulation sim = after({t() = u.at(floor_mod(x - 1, n), y), v() = t.at(x, min(y + 2, n - 1)) - u()});
  BOOST_TEST(plain_cells(sim) == (n - 1) * (n - 2));
  BOOST_CHECK(interior_holds(sim, v, [](const Index& e) {
    return scattered_at(wrap(e[0] - 1, n), std::min(e[1] + 2, n - 1)) - scattered(e);
  }));
}

BOOST_AUTO_TEST_CASE(reductions_are_joined_over_the_boxes) {
  const Symbol total("total"), largest("largest"), again("again");
  const Expr product = u.at(floor_mod(x + 1, n), y) * u();
  const Simulation sim = after({set_sum(total, product), set_max(largest, product), set_sum(again, product + total)});
  double sum = 0, most = 0;
  for (std::int64_t cell = 0; cell < n * n; ++cell) {
    const double one = scattered_at((cell + 1) % n, cell / n) * scattered_at(cell % n, cell / n);
    sum += one;
    most = std::max(most, one);
  }
  // A GPU's kernels cannot hand each other an unrounded sum, so they stay whole.
  BOOST_TEST(plain_cells(sim) == (default_device().is_host() ? (n - 1) * n : 0));
  BOOST_TEST(sim.get<double>(total) == sum);
  BOOST_TEST(sim.get<double>(largest) == most);
  BOOST_TEST(sim.get<double>(again) == sum * (n * n + 1));
}

BOOST_AUTO_TEST_CASE(the_operand_of_a_contraction_is_not_computed_for_each_result) {
  const Field a("a", 2), b("b", 2), c("c", 2);
  Expr sum = 0;
  for (int k = 0; k < 12; ++k) sum = sum + (k + y) * t.at(x, k);
  BOOST_TEST(has_array(Simulation({t() = a() * (b() * c() - u() * a() - b()), v() = sum}, Grid({1 << 20, 12})), t));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
