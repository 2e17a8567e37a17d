#include "tests/tools/weft/exported_kernel.hpp"
#include "tests/tools/weft/workshop.hpp"

namespace weft::test {
namespace {

/// Only whole numbers are added, so a sum in f64 is exact. One in f32 would be far off.
void check_exported_sums(Target target, const std::string& compiler) {
  constexpr std::int64_t width = 600, height = 1100;
  const Field u("u", 2, {.dtype = f32}), all("all", 0, {.dtype = f32});
  const Field columns("columns", 1, {.dtype = f32, .axes = {0}}), rows("rows", 1, {.dtype = f32, .axes = {1}});
  const Symbol total("total");
  const Expr value = u() + 100'001;
  const KernelFunction function = create_kernel({set_sum(all(), value), set_sum(columns(), value + coord(0)),
                                                 set_sum(rows(), value + coord(1)), set_sum(total, value)},
                                                {.target = target, .jit = no_jit, .function_name = "sums"});
  const ExportedKernel exported(function, compiler);
  for (const Index& order : {Index{0, 1}, Index{1, 0}}) {
    const GuardedArguments arrays{{u, GuardedArray({width, height}, {.dtype = f32, .order = order})},
                                  {all, GuardedArray({}, {.dtype = f32})},
                                  {columns, GuardedArray({width}, {.dtype = f32})},
                                  {rows, GuardedArray({height}, {.dtype = f32})}};
    std::ranges::fill(arrays[0].second.bytes(), std::byte{0});
    WEFT_CHECK(exported(arrays, buffers_of(arrays), {}, {}).at("total").as<double>() == 100'001 * width * height);
    const auto sums_of = [](std::int64_t count) {
      return [count](const Index& at) { return static_cast<float>((100'001 + (at.empty() ? 0 : at[0])) * count); };
    };
    WEFT_CHECK(holds(arrays[1].second.buffer(), sums_of(width * height)));
    WEFT_CHECK(holds(arrays[2].second.buffer(), sums_of(height)));
    WEFT_CHECK(holds(arrays[3].second.buffer(), sums_of(width)));
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(exported_kernels)

BOOST_AUTO_TEST_CASE(sums_into_fields_round_once) {
  check_exported_sums(Target::Cpu, "cc -std=c11 -O2 -fopenmp -Wall -Wextra -Werror -shared -fPIC");
  check_exported_sums(Target::Hip,
                      concat("c++ -shared -fPIC -I'", source_path("tests/tools/weft/data/hip_on_host"), "' -x c++"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
