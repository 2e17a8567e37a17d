#include <numeric>
#include <sstream>

#include "tests/support/kernels.hpp"

namespace weft::test {
namespace {

/// Cell 1 has an index below the table, and cell 3 one above it.
struct Gathers {
  /// The guard is the wait at which a GPU reports.
  void run(std::vector<Assignment> assignments, const CreateKernelConfig& config = {}) const {
    const Kernel kernel = build(std::move(assignments), config);
    std::vector<Argument> used;
    for (const Parameter& parameter : kernel.function().parameters()) {
      const auto is_named = [&](const Argument& argument) {
        return std::visit([](const auto& handle) { return handle.name(); }, argument.parameter) == parameter.name;
      };
      used.push_back(*std::ranges::find_if(arguments, is_named));
    }
    kernel(used);
    for (const Array& array : {result, values, pairs}) inspect(array, [](const Buffer&) {});
  }

  Field index{"index", 1, {.dtype = i64}}, table{"table", 1}, out{"out", 1}, pair{"pair", 1, {.components = {3}}};
  Symbol n{"n", i64}, k{"k"};
  Table weights{"weights", {10.0, 20.0, 30.0}};
  Expr fits = index() >= 0 && index() < 3;
  Expr gathered = table.at(index());
  Array values = listed(f64, {10, 20, 30}), result{{5}}, pairs = filled({5}, {.components = {3}});
  std::vector<Argument> arguments{
      {index, listed(i64, {2, -7, 0, 1e18, 2})}, {table, values}, {out, result}, {pair, pairs}, {n, 3}};
};

bool has_check(const Assignment& assignment) {
  std::ostringstream text;
  text << create_kernel(assignment);
  return text.str().find("check") != std::string::npos;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(kernels)
BOOST_FIXTURE_TEST_SUITE(stray_indices, Gathers)

BOOST_AUTO_TEST_CASE(an_index_from_data_is_reported_with_its_field_and_its_first_cell) {
  WEFT_CHECK_REFUSED("'table' is out of range in cell (1)", run({out() = gathered}));
  WEFT_CHECK_REFUSED("'weights' is out of range in cell (1)", run({out() = weights[index()]}));
  WEFT_CHECK_REFUSED("'pair' is out of range in cell (1)", run({out() = pair()[index()]}));
  WEFT_CHECK_REFUSED("'pair' is out of range in cell (1)", run({pair()[index()] = 1}));
  WEFT_CHECK_REFUSED("'table' is out of range in cell (3)", run({set_sum(k, table.at(max(index(), 0)))}));
  WEFT_CHECK_REFUSED("'table' is out of range in cell (1)",
                     run({table.at(index()) = 20}, {.assume_independent = true}));
  WEFT_CHECK_REFUSED("'table' is out of range in cell (1)", run({add_into(table.at(index()), 1)}));
  WEFT_CHECK(holds(values, {21, 20, 22}));
}

BOOST_AUTO_TEST_CASE(a_load_whose_value_is_discarded_is_no_error) {
  const Symbol named("named");
  const std::vector<std::vector<Assignment>> forms{
      {out() = where(fits, gathered, 0)},
      {out() = where(!fits, 0, weights[index()])},
      {out() = where(index() < 0, 0, where(index() > 2, 0, gathered))},
      {let(named, gathered), out() = where(fits, named, 0)},
      {in_order({out() = gathered, when(!fits, out() = 0)})},
      {in_order({out() = 0, when(index() >= 0, when(index() < 3, out() = gathered))})},
      {out() = where(gathered > 0 && fits, gathered, 0)},
      {out() = where(!fits || gathered < 0, 0, gathered)},
      {out() = sum_over(k, -2, 3, where(k == 0 && fits, table.at(index() + k), 0))},
      {out() = where(fits, sum_over(k, 0, 1, table.at(index() + k)), 0)},
      {out() = sum_over(k, 0, cast(i64, fits), gathered)},
      {out() = where(fits, table.at(cast(i64, gathered) / 10 - 1), 0)}};
  for (const std::vector<Assignment>& form : forms) {
    result.copy_from(filled({5}));
    run(form);
    WEFT_CHECK(holds(result, {30, 0, 10, 0, 30}));
  }
  run({when(fits, add_into(table.at(index()), 1))});
  run({out() = where(fits, weights[index()], weights[clamp(index(), 0, 2)])});
  WEFT_CHECK(holds(result, {30, 10, 10, 30, 30}));
}

BOOST_AUTO_TEST_CASE(a_load_that_has_any_say_is_an_error) {
  for (const Expr& value :
       {where(fits, gathered, 0) + gathered, where(gathered > 99, 1, 0), gathered * fits,
        where(index() < 3, gathered, 0), where(gathered > 99 && weights[index()] > 99, 1, 0),
        sum_over(k, 0, cast(i64, gathered), 1.0), where(fits, 0, table.at(cast(i64, gathered) % 3))})
    WEFT_CHECK_REFUSED("is out of range in cell (1)", run({out() = value}));
  WEFT_CHECK_REFUSED("in cell (0)", run({out() = sum_over(k, 0, 2, where(fits, table.at(index() + k), 0))}));
  WEFT_CHECK_REFUSED("in cell (1)", run({when(gathered > 99, out() = 0)}));
}

BOOST_AUTO_TEST_CASE(discarded_indices_may_be_symbols_and_coordinates_too) {
  run({out() = where(n < 3, table.at(n + coord(0)) + weights[n] + pair()[n], 1)});
  WEFT_CHECK(holds(result, constant(1)));
  run({out() = where(coord(0) < n, table.at(coord(0)) + weights[coord(0)], 0)});
  WEFT_CHECK(holds(result, {20, 40, 60, 0, 0}));
  run({out() = sum_over(k, -1, 9, where(k >= 0 && k < n, table.at(k), 0))});
  WEFT_CHECK(holds(result, constant(60)));
  run({when(n < 3 && out() > 0, out() = weights[7]), when(n < 3, pair()[n] += 1)});
  WEFT_CHECK_REFUSED("'table' is out of range in cell (3)", run({out() = where(coord(0) <= n, table.at(coord(0)), 0)}));
  WEFT_CHECK_REFUSED("'weights' is out of range in cell (0)",
                     run({out() = where(fits, weights[n], 0)}, {.checked = false}));
}

BOOST_AUTO_TEST_CASE(an_index_that_cannot_stray_has_no_check) {
  const Field byte("byte", 1, {.dtype = u8});
  const Table curve("curve", std::vector<double>(256));
  for (const Expr& value :
       {curve[byte()], curve[index() & 255], weights[clamp(index(), 0, 2)], Expr(pair()[floor_mod(index(), 3)])})
    BOOST_TEST(!has_check(out() = value));
  for (const Expr& value : {curve[cast(i32, byte()) + 1], weights[index() % 3], weights[index() & 3]})
    BOOST_TEST(has_check(out() = value));
}

BOOST_AUTO_TEST_CASE(a_byte_is_checked_against_the_array_that_a_call_has) {
  const Field byte("byte", 1, {.dtype = u8});
  const Kernel look_up = build({out() = table.at(byte())});
  const Array bytes = listed(u8, {0, 1, 255, 3, 4});
  look_up({{byte, bytes}, {table, filled({256})}, {out, result}});
  WEFT_CHECK(holds(result, [](const Index& at) { return scattered_at(at[0] == 2 ? 255 : at[0]); }));
  WEFT_CHECK_REFUSED("cell (2)", look_up({{byte, bytes}, {table, filled({255})}, {out, result}}),
                     result.read<double>());
}

BOOST_AUTO_TEST_CASE(a_report_comes_once_and_names_a_cell_of_many_axes) {
  const Field where_from("from", 3, {.dtype = i32}), f("f", 3, {.components = {19}});
  const auto one_stray = [](const Index& at) { return at == Index{66, 4, 3} ? 3 : 1; };
  const Array from = filled({70, 6, 5}, {.dtype = i32, .origin = {-2, 0, 1}}, one_stray);
  const Array populations({70, 6, 5}, {.components = {19}, .origin = {-2, 0, 1}});
  // So many stores make the CPU split its loop.
  Expr shared = weights[where_from()];
  for (int term = 0; term < 20; ++term) shared = shared * shared / (shared + term);
  std::vector<Assignment> stores;
  stores.reserve(19);
  for (int q = 0; q < 19; ++q) stores.push_back(f()[q] = shared + q);
  const BoundKernel bound = build(stores).bind({{where_from, from}, {f, populations}});
  WEFT_CHECK_REFUSED("cell (66, 4, 3)", bound(), populations.read<double>());
  static_cast<void>(populations.read<double>());
  from.read_write<std::int32_t>()(66, 4, 3) = 0;
  bound();
  static_cast<void>(populations.read<double>());
}

BOOST_AUTO_TEST_CASE(a_list_that_changes_behind_the_kernels_back_is_checked_again) {
  const Field list = Field::index_list("list", 1, i32), shift = Field::per_index("shift", list, {.dtype = i32});
  const Kernel mark = build({out(shift()) += 1}, {.index_field = list});
  std::vector<std::int32_t> rows{0, 1}, shifts{0, 0};
  const Array owned({2}, {.dtype = i32, .components = {1}});
  std::int32_t* kept = nullptr;
  {
    const Guard<std::int32_t> guard = owned.overwrite<std::int32_t>();
    kept = guard.data();
  }
  const View viewed(rows.data(), {2}, {.order = Order::C, .components = {1}});
  const std::vector<std::pair<Argument, std::int32_t*>> lists{
      {{list, viewed}, rows.data()}, {{list, Array::borrow(viewed)}, rows.data()}, {{list, owned}, kept}};
  for (const auto& [given, cells] : lists) {
    cells[1] = 1;
    const Array marks({4});
    const BoundKernel bound = mark.bind({given, {shift, View(shifts)}, {out, marks}});
    bound();
    cells[1] = 3;
    bound();
    cells[1] = 6;
    for (int twice = 0; twice < 2; ++twice) WEFT_CHECK_REFUSED("row 1 of 'list'", bound());
    cells[1] = 0;
    WEFT_CHECK_REFUSED("'out'", bound());
    cells[1] = 2;
    shifts[0] = -1;
    WEFT_CHECK_REFUSED("row 0 of 'list'", bound());
    shifts[0] = 0;
    WEFT_CHECK(holds(marks, {2, 1, 0, 1}));
  }
}

BOOST_AUTO_TEST_CASE(a_bound_kernel_skips_and_reports_the_rows_that_have_gone_astray) {
  constexpr int rows = 37;
  const Field list = Field::index_list("list", 1, i32), q = Field::per_index("q", list, {.dtype = i32});
  const Field in("in", 1), key("key", 1, {.dtype = i32}), both("both", 1, {.components = {2}});
  const Table step("step", {-1, 1});
  const std::vector<Assignment> statements{both(step[q()])[q()] += in(-2) + in(3) + table.at(key()),
                                           when(q() == 1, out(5) = 1)};
  std::vector<CreateKernelConfig> configs{{}};
  if (on_cpu()) {
    configs = {{.cpu_optim = CpuOptimConfig{.lanes = 1, .prefetch = 1}},
               {.cpu_optim = CpuOptimConfig{.lanes = 4}},
               {.jit = interpreter_jit()}};
  }
  for (CreateKernelConfig config : configs) {
    config.index_field = list;
    config.assume_independent = true;
    std::vector<std::int32_t> cells(rows), sides(rows, 0);
    std::iota(cells.begin(), cells.end(), 2);
    const Array on_device({rows}, {.dtype = i32, .components = {1}}), sides_on_device({rows}, {.dtype = i32});
    const auto upload = [](const Array& array, const std::vector<std::int32_t>& contents) {
      array.copy_from(View(contents.data(), array.shape(), {.order = Order::C, .components = array.components()}));
      const auto guard = array.read<std::int32_t>(default_device());
      return guard.view();
    };
    const Array sums({rows + 5}, {.components = {2}}), marks({rows + 5}), keys({rows + 5}, {.dtype = i32});
    const Array ones = filled({rows + 5}, {}, constant(1));
    const BoundKernel bound = build(statements, config)
                                  .bind({{list, upload(on_device, cells)},
                                         {q, upload(sides_on_device, sides)},
                                         {in, ones},
                                         {key, keys},
                                         {table, values},
                                         {both, sums},
                                         {out, marks}});
    int calls = 0;
    const auto call_with = [&](int row, std::int32_t cell, std::int32_t side) {
      std::vector<std::int32_t> new_cells = cells, new_sides = sides;
      new_cells[row] = cell;
      new_sides[row] = side;
      upload(on_device, new_cells);
      upload(sides_on_device, new_sides);
      ++calls;
      bound();
    };
    WEFT_CHECK_REFUSED("row 5 of 'list'", call_with(5, -9, 0));
    WEFT_CHECK(holds(sums, constant(0)));
    calls = 0;
    call_with(5, 7, 0);
    WEFT_CHECK_REFUSED("'in' is out of range in row 5 of 'list'", call_with(5, 1, 0));
    WEFT_CHECK_REFUSED("'in' is out of range in row 5 of 'list'", call_with(5, rows + 2, 0));
    WEFT_CHECK_REFUSED("out of range in row 5 of 'list'", call_with(5, INT32_MAX, 0));
    WEFT_CHECK_REFUSED("out of range in row 5 of 'list'", call_with(5, INT32_MIN, 0));
    WEFT_CHECK_REFUSED("'both' is out of range in row 5 of 'list'", call_with(5, 7, 2));
    WEFT_CHECK_REFUSED("'out' is out of range in row 36 of 'list'", call_with(36, 38, 1));
    // Row r adds 1 + 1 + 10 into cell r + 1, in each call that has not skipped it.
    WEFT_CHECK(holds(marks, constant(0)));
    WEFT_CHECK(holds(sums, [&](const Index& at) {
      const std::int64_t row = at[0] - 1;
      return at[1] == 1 || row < 0 || row >= rows ? 0 : 12 * (calls - (row == 5 ? 5 : row == 36 ? 1 : 0));
    }));
    keys.read_write<std::int32_t>()(9) = 3;
    WEFT_CHECK_REFUSED("'table' is out of range in row 7 of 'list'", call_with(5, 7, 0));
  }
}

BOOST_AUTO_TEST_CASE(a_list_that_bounds_a_loop_is_checked_before_each_call) {
  const Field list = Field::index_list("list", 1, i32), end = Field::per_index("end", list, {.dtype = i32});
  const Symbol j("j", i64);
  std::vector<std::int32_t> ends{2};
  const BoundKernel bound = build({add_into(out(), sum_over(j, 0, end(), table.at(j)))}, {.index_field = list})
                                .bind({{list, listed(i32, {1}, 1)}, {end, View(ends)}, {table, values}, {out, result}});
  bound();
  ends[0] = INT32_MAX;
  WEFT_CHECK_REFUSED("'table'", bound());
  WEFT_CHECK(holds(result, {0, 30, 0, 0, 0}));
}

BOOST_AUTO_TEST_CASE(borrowed_memory_does_not_get_clamped_values_unreported) {
  const Field index("index", 1, {.dtype = i64}), table("table", 1), out("out", 1);
  std::vector<double> memory(2);
  WEFT_CHECK_REFUSED("'table'",
                     build({out() = table.at(index())})(
                         {{index, listed(i64, {0, 9})}, {table, Array({4})}, {out, Array::borrow(View(memory))}}));
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
