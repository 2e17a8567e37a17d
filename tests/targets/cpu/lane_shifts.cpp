// A formula that recurs along a row is computed once, and its lanes are shifted.
#include "tests/support/kernels.hpp"
#include "tests/support/occurrences.hpp"

namespace weft::test {
namespace {

struct Speeds {
  [[nodiscard]] static Expr speed(const Expr& depth) { return sqrt(1 + depth * depth) / (3 + abs(depth)); }

  [[nodiscard]] Expr face(int i) const { return max(speed(u(i, 0)), speed(u(i + 1, 0))) * (u(i + 1, 0) - u(i, 1)); }

  /// On rows of all lengths up to some vectors, which start anywhere in a vector.
  [[nodiscard]] bool has_the_interpreters_bits(const Assignment& assignment, const CpuOptimConfig& options) const {
    const Kernel kernel = compile(create_kernel(assignment, {.cpu_optim = options}));
    const Kernel reference = compile(create_kernel(assignment, {.jit = interpreter_jit()}));
    bool right = true;
    for (std::int64_t length = 1; length < 80; length += length < 20 ? 1 : 7) {
      const auto run = [&](const Kernel& some) {
        const Array result = filled({length, 3}, {.ghost = 1});
        const Box cells{{length % 9 < length ? length % 9 : 0, 0}, {length, 3}};
        some({{u, filled({length, 3}, {.ghost = 12})}, {next, result}}, {.box = cells});
        return result;
      };
      const Guard expected = run(reference).read<double>();
      right = right && holds(run(kernel), [&](const Index& at) { return expected(at[0], at[1]); });
    }
    return right;
  }

  Field u{"u", 2}, next{"next", 2};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(cpu_lane_shifts, Speeds)

BOOST_AUTO_TEST_CASE(the_loop_takes_one_root_where_the_formula_has_three) {
  const Kernel kernel = compile(create_kernel(next() = face(0) - face(-1), {.cpu_optim = CpuOptimConfig{.rows = 1}}));
  BOOST_TEST(occurrences(kernel.code(Code::Source), "@llvm.sqrt") ==
             1 + 3 + 1);  // the loop, the masked code and the declaration
}

BOOST_AUTO_TEST_CASE(shifts_keep_the_bits) {
  const Assignment fluxes = next() += face(0) - face(-1);
  const Assignment far = next() = speed(u(-9, 0)) - speed(u(-1, 0)) * speed(u(2, 0)) + face(3) * face(11) + face(-5);
  const Assignment narrow = next() = speed(cast(f32, u(1, 0))) - speed(cast(f32, u(-2, 0)));
  for (const Assignment& assignment : {fluxes, far, narrow}) {
    for (const CpuOptimConfig& options : {CpuOptimConfig{},
                                          {.lanes = 2, .rows = 3},
                                          {.lanes = 16, .hoist = false},
                                          {.instruction_set = InstructionSet::Sse2},
                                          {.streaming_stores = true}})
      BOOST_TEST(has_the_interpreters_bits(assignment, options));
  }
}

BOOST_AUTO_TEST_CASE(formulas_that_only_look_alike_are_not_shifted) {
  const Assignment with_coordinate = next() = speed(u(1, 0) + coord(0)) - speed(u() + coord(0));
  const Assignment with_own_cell = next() = speed(u(1, 0) + next()) - speed(u() + next());
  const Assignment with_other_rows = next() = speed(u(1, 1)) - speed(u()) + speed(u(1, 0) - u()) - speed(u(2, 0) - u());
  for (const Assignment& assignment : {with_coordinate, with_own_cell, with_other_rows})
    BOOST_TEST(has_the_interpreters_bits(assignment, {}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
