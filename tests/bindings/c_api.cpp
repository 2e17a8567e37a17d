// weft.h. Its use from C itself, from Fortran and from Python is tested in installed/.
#include <boost/test/unit_test.hpp>
#include <limits>
#include <numeric>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "weft/runtime/array.hpp"
#include "weft/runtime/gpu/gpu.hpp"
#include "weft/weft.h"

namespace weft::test::c_api {
namespace {

using Line = std::vector<double>;

constexpr const char* shift_program = R"(field u, next: f64[1D]
  fill_ghosts(u, Periodic{}); next() = u(1); swap_buffers(u, next))";
constexpr const char* shift_with_ghosts_last = R"(field u, next: f64[1D]
  next() = u(1); swap_buffers(u, next); fill_ghosts(u, Periodic{}))";

boost::test_tools::predicate_result ok(int status) {
  boost::test_tools::predicate_result result(status == WEFT_OK);
  result.message() << weft_error();
  return result;
}

boost::test_tools::predicate_result refused(int status, const std::string& words) {
  boost::test_tools::predicate_result result(status != WEFT_OK &&
                                             std::string(weft_error()).find(words) != std::string::npos);
  result.message() << (status == WEFT_OK ? "it succeeded" : weft_error());
  return result;
}

class Loaded {
 public:
  explicit Loaded(const char* text, const weft_load_options& options = {}) {
    BOOST_REQUIRE(ok(weft_parse(&handle_, text, &options)));
  }
  Loaded(const Loaded&) = delete;
  Loaded& operator=(const Loaded&) = delete;
  ~Loaded() { weft_free(handle_); }

  operator weft_simulation() const { return handle_; }

  [[nodiscard]] std::int64_t step() const {
    weft_state state{};
    BOOST_REQUIRE(ok(weft_inquire(handle_, &state)));
    return state.step;
  }

 private:
  weft_simulation handle_{};
};

weft_array line_at(void* data, std::int64_t cells, std::int64_t ghost) {
  return {.data = data, .dtype = WEFT_F64, .dimensions = 1, .shape = {cells}, .stride = {1}, .ghost = {ghost}};
}

int bind_line(weft_simulation sim, const char* field, Line& line, std::int64_t ghost = 0, int flags = 0) {
  const weft_array array = line_at(line.data(), std::ssize(line) - 2 * ghost, ghost);
  return weft_bind(sim, field, &array, flags);
}

Line inner(const Line& line) { return {line.begin() + 1, line.end() - 1}; }

std::string device_name() {
  std::ostringstream name;
  name << default_device();
  return name.str();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(c_calls)

BOOST_AUTO_TEST_CASE(null_pointers_are_refused) {
  const Loaded sim("field u: f64[1D]; symbol x = 1.0; points p: [1D]; u() += x");
  weft_simulation other{};
  weft_array array = line_at(nullptr, 3, 0);
  weft_declaration declaration{};
  double value = 0;
  const auto check = [](int status) { BOOST_TEST(refused(status, "null pointer")); };
  check(weft_load(nullptr, "a.weft", nullptr));
  check(weft_load(&other, nullptr, nullptr));
  check(weft_parse(&other, nullptr, nullptr));
  check(weft_set_grid(sim, 1, nullptr, nullptr, nullptr));
  check(weft_bind(sim, nullptr, &array, 0));
  check(weft_bind(sim, "u", nullptr, 0));
  check(weft_bind(sim, "u", &array, 0));
  check(weft_acquire(sim, nullptr, &array, 0));
  check(weft_acquire(sim, "u", nullptr, 0));
  check(weft_release(sim, nullptr));
  check(weft_set_points(sim, nullptr, 1, 1, &value));
  check(weft_set_points(sim, "p", 1, 1, nullptr));
  check(weft_set_f64(sim, nullptr, 1));
  check(weft_get_f64(sim, nullptr, &value));
  check(weft_get_f64(sim, "x", nullptr));
  check(weft_inquire(sim, nullptr));
  check(weft_describe(sim, nullptr, &declaration));
  check(weft_describe(sim, "u", nullptr));
}

BOOST_AUTO_TEST_CASE(freed_and_unset_handles_are_refused) {
  weft_simulation sim{};
  BOOST_TEST(refused(weft_run(sim, 1, nullptr), "load a text first"));
  BOOST_TEST(refused(weft_run({1}, 1, nullptr), "load a text first"));
  BOOST_TEST(ok(weft_parse(&sim, shift_program, nullptr)));
  BOOST_TEST(ok(weft_free(sim)));
  const Loaded later(shift_program);
  BOOST_TEST(refused(weft_run(sim, 1, nullptr), "has been freed"));
  BOOST_TEST(refused(weft_free(sim), "has been freed"));
  BOOST_TEST(refused(weft_parse(&sim, "field u: [1D]\nu() = v()", nullptr), "text:2:7"));
  BOOST_TEST(ok(weft_free(sim)));
}

BOOST_AUTO_TEST_CASE(unsuitable_arrays_are_refused) {
  const Loaded sim("field u: f64[1D]; field v: f64[3][2]; temporary t: f64[1D]; t() = 1; u() = t()");
  Line line(8);
  const auto check = [&](const char* field, const auto& change, const char* words) {
    weft_array array = line_at(line.data(), 3, 0);
    change(array);
    BOOST_TEST(refused(weft_bind(sim, field, &array, 0), words));
  };
  constexpr std::int64_t huge = std::numeric_limits<std::int64_t>::max();
  check("u", [](weft_array& a) { a.dtype = WEFT_F32; }, "'u' holds f64, but its array holds f32");
  check("u", [](weft_array& a) { a.dtype = 0; }, "'dtype' 0");
  check("u", [](weft_array& a) { a.dimensions = 1000; }, "its array has 1000");
  check("u", [](weft_array& a) { a.data = static_cast<char*>(a.data) + 1; }, "not aligned");
  check("u", [](weft_array& a) { a.shape[0] = -1; }, "'u' is refused");
  check("u", [](weft_array& a) { a.shape[0] = huge; }, "'u' is refused");
  check("u", [](weft_array& a) { a.stride[0] = huge; }, "'u' is refused");
  check("u", [](weft_array& a) { a.ghost[0] = huge; }, "'u' is refused");
  check("u", [](weft_array& a) { a.origin[0] = huge; }, "'u' is refused");
  check("v", [](weft_array& a) { a.dimensions = 2, a.shape[1] = 3; }, "has the components (2)");
  check("v", [](weft_array& a) { a.dimensions = 2, a.shape[1] = 2, a.ghost[1] = 1; }, "counts components");
  check("v", [](weft_array& a) { a.dimensions = 2, a.shape[1] = 2, a.shape[0] = 4; }, "has the shape (3)");
  check("t", [](weft_array&) {}, "lives only within a step");
  BOOST_TEST(refused(bind_line(sim, "u", line, 0, WEFT_ON_GPU), "runs on the CPU"));
  BOOST_TEST(refused(bind_line(sim, "u", line, 0, 64), "'flags'"));

  weft_array same_cell = line_at(line.data(), 3, 0);
  same_cell.stride[0] = 0;
  BOOST_TEST(ok(weft_bind(sim, "u", &same_cell, 0)));
  BOOST_TEST(refused(weft_run(sim, 1, nullptr), "share memory"));
  BOOST_TEST(refused(bind_line(sim, "u", line), "covers the grid"));
}

BOOST_AUTO_TEST_CASE(what_a_run_lacks_can_be_given_afterwards) {
  const Loaded sim(
      "field u, k: f64[1D]; field traces: f64[4, 1]; symbol x; points p: [1D] {.interpolation = "
      "Interpolation::Linear}; u() = x * k(1); sample(traces, p, u())");
  Line k{0, 1, 2, 3, 4};
  Line u(3);
  const double position = 1;
  BOOST_TEST(refused(weft_run(sim, 1, nullptr), "how large the grid is"));
  BOOST_TEST(ok(bind_line(sim, "u", u)));
  BOOST_TEST(refused(weft_run(sim, 1, nullptr), "'x' has no value"));
  BOOST_TEST(ok(weft_set_i64(sim, "x", 2)));
  BOOST_TEST(refused(weft_run(sim, 1, nullptr), "'p' have no positions"));
  BOOST_TEST(ok(weft_set_points(sim, "p", 1, 1, &position)));
  BOOST_TEST(refused(weft_run(sim, 1, nullptr), "'k' is read, but nothing gives it values"));
  BOOST_TEST(ok(bind_line(sim, "k", k, 1, WEFT_READ_ONLY)));
  BOOST_TEST(ok(weft_run(sim, 1, nullptr)));
  BOOST_TEST(u == Line({4, 6, 8}));
  weft_array traces{};
  BOOST_REQUIRE(ok(weft_acquire(sim, "traces", &traces, 0)));
  BOOST_TEST(*static_cast<double*>(traces.data) == 5);
  BOOST_TEST(refused(weft_set_grid(sim, 1, traces.shape, nullptr, nullptr), "cannot change"));
}

BOOST_AUTO_TEST_CASE(two_arrays_can_be_traded_one_at_a_time) {
  for (const char* extra : {"", "program"}) {
    const Loaded sim("field a, b: f64[1D]; b() = 2 * a()", {.extra = extra});
    Line x{1, 2};
    Line y(2);
    for (int step = 0; step < 4; ++step) {
      BOOST_TEST(ok(bind_line(sim, "a", step % 2 == 0 ? x : y)));
      BOOST_TEST(ok(bind_line(sim, "b", step % 2 == 0 ? y : x)));
      BOOST_TEST(ok(weft_run(sim, 1, nullptr)));
    }
    BOOST_TEST(x == Line({16, 32}));
    BOOST_TEST(ok(bind_line(sim, "a", x)));
    BOOST_TEST(refused(weft_run(sim, 1, nullptr), "overlaps"));
  }
}

BOOST_AUTO_TEST_CASE(a_list_may_change_its_length_after_its_memory_has_gone) {
  const Loaded sim(
      "field u: f64[1D]; index_list cells: i64[1D]; field q: f64[cells]\n"
      "stage({u() += q()}, {.index_field = cells})");
  Line u(4);
  BOOST_TEST(ok(bind_line(sim, "u", u)));
  for (const int rows : {2, 4, 0, 1}) {
    std::vector<std::int64_t> cells(rows);
    std::iota(cells.begin(), cells.end(), 0);
    Line q(rows, 10);
    const weft_array list{cells.data(), WEFT_I64, 2, {rows, 1}, {1, 1}};
    BOOST_TEST(ok(weft_bind(sim, "cells", &list, 0)));
    BOOST_TEST(ok(bind_line(sim, "q", q)));
    BOOST_TEST(ok(weft_run(sim, 1, nullptr)));
  }
  BOOST_TEST(u == Line({30, 20, 10, 10}));
}

BOOST_AUTO_TEST_CASE(walls_that_come_to_differ_between_swapped_arrays_are_refused) {
  const Loaded sim("field u, next: f64[1D]; next() = u(1); swap_buffers(u, next)");
  Line u{0, 1, 2, 9};
  Line next = u;
  BOOST_TEST(ok(bind_line(sim, "u", u, 1)));
  BOOST_TEST(ok(bind_line(sim, "next", next, 1)));
  BOOST_TEST(ok(weft_run(sim, 2, nullptr)));
  u.back() = 7;
  BOOST_TEST(refused(weft_run(sim, 2, nullptr), "fixed ghosts differ"));
  next.back() = 7;
  BOOST_TEST(ok(weft_run(sim, 2, nullptr)));
  BOOST_TEST(inner(u) == Line({7, 7}));
}

BOOST_AUTO_TEST_CASE(a_timed_run_ends_after_a_whole_step_and_keeps_other_threads_out) {
  for (const char* extra : {"", "program"}) {
    const Loaded sim("field u: f64[1D]; u() += 1", {.extra = extra});
    Line u(8);
    BOOST_TEST(ok(bind_line(sim, "u", u)));
    const weft_run_options briefly{.seconds = 0.05};
    std::jthread runner([&](const std::stop_token& stop) {
      while (weft_run(sim, std::int64_t{1} << 40, &briefly) != WEFT_OK || !stop.stop_requested()) continue;
    });
    weft_state state{};
    while (weft_inquire(sim, &state) == WEFT_OK) std::this_thread::yield();
    BOOST_TEST(std::string(weft_error()).starts_with("another thread"));
    runner = {};
    BOOST_TEST(sim.step() > 0);
    BOOST_TEST(u == Line(8, static_cast<double>(sim.step())));
  }
}

BOOST_AUTO_TEST_CASE(remedies_are_in_the_words_of_the_bindings) {
  for (const auto& [text, remedy] : std::vector<std::pair<std::string, std::string>>{
           {"v() = u(1); swap_buffers(u, v)", "bind an array to 'u' whose ghosts"},
           {"v() = u(2)", "count them in its 'ghost'"},
           {"field w: f64[1D]; w() = 1; v() = w.at(cast(i32, u()))", "set 'option checked = false'"},
           {"index_list c: i32[1D]; stage({u() += 1}, {.index_field = c})", "bind an array with a row for each"},
           {"field log: f64[1]; record(log, u.at(0))", "or take fewer steps"}}) {
    const Loaded sim(("field u, v: f64[1D]; program; " + text).c_str());
    Line u(6, 100.0);
    BOOST_TEST(ok(bind_line(sim, "u", u, 1)));
    BOOST_TEST(refused(weft_run(sim, 2, nullptr), remedy));
  }
}

BOOST_AUTO_TEST_CASE(looking_at_a_field_does_not_mend_a_broken_step) {
  const Loaded sim(
      "field u: f64[1D]; symbol x = 1.0; fill_ghosts(u, Periodic{}); u() += sqrt(x)\n"
      "fill_ghosts(u, Periodic{})");
  const std::int64_t cells = 4;
  const weft_run_options checked{.check_finite = 1};
  weft_array u{};
  BOOST_TEST(ok(weft_set_grid(sim, 1, &cells, nullptr, nullptr)));
  BOOST_TEST(ok(weft_set_f64(sim, "x", -1)));
  BOOST_TEST(refused(weft_run(sim, 1, &checked), "not finite"));
  BOOST_TEST(ok(weft_acquire(sim, "u", &u, 0)));
  BOOST_TEST(refused(weft_run(sim, 1, nullptr), "restore the values and set the step"));
  BOOST_TEST(ok(weft_set_step(sim, 0)));
  BOOST_TEST(ok(weft_run(sim, 1, nullptr)));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(device_c_calls)

BOOST_AUTO_TEST_CASE(a_kernel_takes_symbols_and_gives_reductions) {
  const std::string device = device_name();
  const Loaded sim("field u: f64[1D]; symbol x = 2.0, total; set_sum(total, x * u()); u() *= x", {device.c_str()});
  Line u{1, 2, 3};
  double total = 0;
  BOOST_TEST(refused(weft_run(sim, 1, nullptr), "'u' has no array"));
  BOOST_TEST(ok(bind_line(sim, "u", u)));
  BOOST_TEST(ok(weft_run(sim, 2, nullptr)));
  BOOST_TEST(ok(weft_set_f64(sim, "x", 0.125)));
  BOOST_TEST(ok(weft_run(sim, 1, nullptr)));
  BOOST_TEST(ok(weft_get_f64(sim, "total", &total)));
  BOOST_TEST(u == Line({0.5, 1, 1.5}));
  BOOST_TEST(total == 3);
  std::int64_t whole = 0;
  BOOST_TEST(refused(weft_get_i64(sim, "x", &whole), "cannot hold"));
}

BOOST_AUTO_TEST_CASE(changes_between_runs_reach_the_ghosts) {
  const std::string device = device_name();
  for (const char* text : {shift_program, shift_with_ghosts_last}) {
    for (const bool is_bound : {true, false}) {
      const Loaded sim(text, {device.c_str()});
      const std::int64_t cells = 3;
      Line own(cells + 2);
      BOOST_TEST(ok(is_bound ? bind_line(sim, "u", own, 1) : weft_set_grid(sim, 1, &cells, nullptr, nullptr)));
      weft_array array{};
      BOOST_REQUIRE(ok(weft_acquire(sim, "u", &array, 0)));
      double* u = static_cast<double*>(array.data) + array.ghost[0];
      std::iota(u, u + cells, 1);
      BOOST_TEST(ok(weft_run(sim, 1, nullptr)));
      u[0] = 7;
      BOOST_TEST(ok(weft_run(sim, 1, nullptr)));
      BOOST_TEST(Line(u, u + cells) == Line({3, 1, 7}));
    }
  }
}

BOOST_AUTO_TEST_CASE(memory_on_the_device_is_used_in_place) {
  const Device device = default_device();
  const std::string name = device_name();
  const int flags = device.is_host() ? 0 : WEFT_ON_GPU;
  const detail::GpuHandle stream = device.is_host() ? nullptr : detail::Gpu::of(device).create_stream();
  for (void* given : {static_cast<void*>(nullptr), stream.get()}) {
    const Loaded program(shift_program, {name.c_str(), given});
    const Loaded kernel("field u: f64[1D]; u() *= 10", {name.c_str(), given});
    Line values{0, 1, 2, 3, 0};
    const Array memory({5});
    memory.copy_from(View(values));
    const Guard<double> guard = memory.read_write<double>(device);
    const weft_array u = line_at(guard.data(), 3, 1);
    BOOST_TEST(ok(weft_bind(program, "u", &u, flags)));
    BOOST_TEST(ok(weft_run(program, 1, nullptr)));

    // The kernel works on an array that the Program has allocated.
    weft_array next{};
    BOOST_REQUIRE(ok(weft_acquire(program, "next", &next, flags)));
    BOOST_TEST(ok(weft_run(program, 1, nullptr)));
    BOOST_TEST(ok(weft_bind(kernel, "u", &next, flags)));
    BOOST_TEST(ok(weft_run(kernel, 1, nullptr)));
    Array::copy_of(guard.view()).copy_to(View(values));
    BOOST_TEST(inner(values) == Line({3, 1, 2}));
    Array::copy_of(View(static_cast<double*>(next.data), {5}, {.device = device})).copy_to(View(values));
    BOOST_TEST(inner(values) == Line({20, 30, 10}));
    BOOST_TEST(refused(weft_bind(program, "u", &next, flags), "is handed out"));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test::c_api
