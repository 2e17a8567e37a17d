// Each option of the CPU optimizer changes the code or the schedule, and none changes a result.
#include <dirent.h>

#include <cmath>

#include "tests/support/kernels.hpp"
#include "tests/support/occurrences.hpp"
#include "weft/targets/cpu/schedule.hpp"

namespace weft::test {
namespace {

int threads_of_this_process() {
  DIR* tasks = opendir("/proc/self/task");
  int count = 0;
  while (const dirent* entry = readdir(tasks)) count += entry->d_name[0] != '.' ? 1 : 0;
  closedir(tasks);
  return count;
}

struct Tuned {
  /// The kernel's code, once it has given the right values.
  std::string code(const CpuOptimConfig& options, Code form = Code::Source) const {
    const Kernel kernel =
        compile(create_kernel(out() = u(0, 1) + u(0, -1) - u(1, 0) + sqrt(scale), {.cpu_optim = options}));
    const Array result({75, 13});
    kernel({{u, filled({75, 13}, {.ghost = 1})}, {out, result}, {scale, 9}});
    WEFT_CHECK(holds(result, [](const Index& at) {
      return scattered_at(at[0], at[1] + 1) + scattered_at(at[0], at[1] - 1) - scattered_at(at[0] + 1, at[1]) + 3;
    }));
    return kernel.code(form);
  }

  int count(const CpuOptimConfig& options, const std::string& part) const { return occurrences(code(options), part); }

  Field u{"u", 2}, out{"out", 2};
  Symbol scale{"scale"};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(cpu_optimizer)

BOOST_FIXTURE_TEST_CASE(the_default_is_vectorized_and_lanes_set_the_width, Tuned) {
  WEFT_CHECK(count({}, " x double>") > 0);
  WEFT_CHECK(count({.lanes = 1}, " x double>") == 0);
  WEFT_CHECK(count({.lanes = 16}, "fadd <16 x double>") > 0);
}

BOOST_FIXTURE_TEST_CASE(the_instruction_set_picks_the_registers, Tuned) {
  const auto registers = [&](InstructionSet level) {
    const std::string text = code({.instruction_set = level}, Code::Assembly);
    return occurrences(text, "zmm") > 0 ? 512 : occurrences(text, "ymm") > 0 ? 256 : 128;
  };
  WEFT_CHECK(registers(InstructionSet::Sse2) == 128);
  if (__builtin_cpu_supports("avx2")) WEFT_CHECK(registers(InstructionSet::Avx2) == 256);
  if (__builtin_cpu_supports("avx512vl")) WEFT_CHECK(registers(InstructionSet::Avx512) == 512);
}

BOOST_FIXTURE_TEST_CASE(vector_math_calls_sleef, Tuned) {
  for (const bool vector_math : {true, false}) {
    const Kernel kernel =
        compile(create_kernel(u() = exp(u()), {.cpu_optim = CpuOptimConfig{.vector_math = vector_math}}));
    WEFT_CHECK((occurrences(kernel.code(Code::Source), "Sleef_") > 0) == vector_math);
    const Array values = filled({19, 2}, {}, constant(1));
    kernel({{u, values}});
    WEFT_CHECK(holds(values, constant(std::exp(1.0)), 2e-15));
  }
}

BOOST_FIXTURE_TEST_CASE(hoisting_moves_invariants_before_the_loops, Tuned) {
  for (const bool hoist : {true, false}) {
    const std::string text = code({.hoist = hoist});
    WEFT_CHECK((text.find("@llvm.sqrt") < text.find(" phi ")) == hoist);
  }
}

BOOST_FIXTURE_TEST_CASE(rows_share_their_loads, Tuned) {
  const std::string one = code({.lanes = 1, .rows = 1}), four = code({.lanes = 1, .rows = 4});
  WEFT_CHECK(occurrences(four, "store double") == 4 * occurrences(one, "store double"));
  WEFT_CHECK(occurrences(four, "load double") - occurrences(one, "load double") == 4 + 6 - 3);
}

BOOST_FIXTURE_TEST_CASE(a_sweep_carries_its_value_in_a_register, Tuned) {
  const Field line("line", 1);
  const std::string text = compile(create_kernel(line() += line(-1), {.sweep = Sweep{}})).code(Code::Source);
  WEFT_CHECK(occurrences(text, "phi double") > 0);
  const Kernel across = compile(create_kernel(u() += u(0, -1), {.sweep = Sweep{.axis = 1}}));
  WEFT_CHECK(occurrences(across.code(Code::Source), "fadd <") > 0);
}

BOOST_FIXTURE_TEST_CASE(prefetch_and_streaming_stores_follow_their_options, Tuned) {
  WEFT_CHECK(count({.prefetch = 512}, "llvm.prefetch") > 0);
  WEFT_CHECK(count({.prefetch = 0}, "llvm.prefetch") == 0);
  WEFT_CHECK(occurrences(code({.streaming_stores = true}, Code::Assembly), "movnt") > 0);
  WEFT_CHECK(occurrences(code({.streaming_stores = false}, Code::Assembly), "movnt") == 0);
}

BOOST_FIXTURE_TEST_CASE(blocks_change_the_order_of_the_cells, Tuned) {
  // Each cell takes the next number from a counter, which on one thread records the order.
  const Field counter("counter", 0);
  const Array order({4, 2});
  compile(create_kernel(simultaneous({out() = counter(), counter() += 1}),
                        {.cpu_optim = CpuOptimConfig{.threads = 1, .lanes = 1, .rows = 1, .block = {2, 0}},
                         .assume_independent = true}))({{out, order}, {counter, Array(Index{})}});
  WEFT_CHECK(holds(order, {0, 1, 4, 5, 2, 3, 6, 7}));
  code({.block = {16, 5}});
}

BOOST_FIXTURE_TEST_CASE(threads_set_the_team, Tuned) {
  const int team = threads_of_this_process() + 3;
  code({.threads = 1});
  WEFT_CHECK(threads_of_this_process() < team);
  code({.threads = team});
  WEFT_CHECK(threads_of_this_process() >= team);
}

BOOST_AUTO_TEST_CASE(a_reduction_beyond_the_caches_meets_each_cell_once) {
  constexpr std::int64_t cells = 12'000'017;
  const Field x("x", 1, {.dtype = i64});
  const Symbol total("total", i64), misplaced("misplaced", boolean);
  const Array numbers({cells}, {.dtype = i64});
  compile(create_kernel(x() = coord(0)))({{x, numbers}});
  const auto results =
      compile(create_kernel({set_sum(total, x()), set_any(misplaced, x() != coord(0))}))({{x, numbers}});
  WEFT_CHECK(results.get<std::int64_t>(total) == cells * (cells - 1) / 2);
  WEFT_CHECK(!results.get<bool>(misplaced));
}

BOOST_AUTO_TEST_CASE(what_is_read_again_for_each_row_is_cut_to_fit_the_cache) {
  const Field in("in", 2), out("out", 2);
  const auto first_tile = [&](const Expr& value) {
    const KernelFunction function = create_kernel(out() = value);
    return detail::Tiling(function.body(), detail::profile_of(function.body()), {.outer_axes = {1}, .lane_axis = 0},
                          {{0, 0}, {1 << 20, 10}}, {.block = {}, .cache_bytes = 3 << 17, .shares = {.count = 2}})[0];
  };
  WEFT_CHECK(first_tile(in.at(coord(0), 0) * in.at(coord(0), 1)).shape() == Index{1 << 14, 10});
  WEFT_CHECK(first_tile(in() * in()).shape() == Index{1 << 20, 5});
}

BOOST_AUTO_TEST_CASE(no_cache_line_is_streamed_only_in_part) {
  const Field in("in", 2), out("out", 2);
  const KernelFunction function = create_kernel(out() = 2 * in());
  const auto variant_for = [&](std::int64_t length) {
    Invocation invocation = detail::usual_invocation(function);
    invocation.cells.upper[0] = length;
    const detail::CpuProperties avx2{
        .instruction_set = InstructionSet::Avx2, .threads = 2, .cores = 2, .l2_bytes = 1 << 19, .l3_bytes = 1 << 25};
    return detail::schedule_on_cpu(function, detail::profile_of(function.body()), invocation, avx2,
                                   detail::CpuUse::whole_calls, 0)
        .variant;
  };
  WEFT_CHECK(variant_for(304).streams() && variant_for(304).lanes == 4);
  WEFT_CHECK(!variant_for(301).streams() && variant_for(301).lanes == 4);
  WEFT_CHECK(!variant_for(13).streams());
  WEFT_CHECK(variant_for(1005).streams() && variant_for(1005).lanes == 8);
}

BOOST_AUTO_TEST_CASE(tiles_stream_only_their_results_and_in_whole_lines) {
  const Field in("in", 2), out("out", 2);
  const KernelFunction function = create_kernel(out() = 2 * in());
  const auto streams = [&](InstructionSet level, detail::CpuUse use) {
    const detail::CpuProperties cpu{.instruction_set = level, .l2_bytes = 1 << 19, .l3_bytes = 1 << 25};
    const Invocation invocation = detail::usual_invocation(function);
    return detail::schedule_on_cpu(function, detail::profile_of(function.body()), invocation, cpu, use)
        .variant.streams();
  };
  WEFT_CHECK(streams(InstructionSet::Avx512, detail::CpuUse::last_tiles));
  WEFT_CHECK(!streams(InstructionSet::Avx512, detail::CpuUse::first_tiles));
  WEFT_CHECK(!streams(InstructionSet::Avx2, detail::CpuUse::last_tiles));
}

BOOST_AUTO_TEST_CASE(many_streamed_components_are_right_in_rows_of_any_length) {
  const Field from("from", 2, {.components = {6}}), to("to", 2, {.components = {6}});
  std::vector<Assignment> assignments;
  assignments.reserve(6);
  for (int q = 0; q < 6; ++q) assignments.push_back(to()[q] = from(1, 0)[5 - q]);
  const Kernel kernel = compile(create_kernel(assignments, {.cpu_optim = CpuOptimConfig{.streaming_stores = true}}));
  for (const std::int64_t length : {3, 64, 77}) {
    const Array result({length, 5}, {.components = {6}});
    kernel({{from, filled({length, 5}, {.components = {6}, .ghost = 1})}, {to, result}});
    WEFT_CHECK(holds(result, [](const Index& at) { return scattered_at(at[0] + 1, at[1], 5 - at[2]); }));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
