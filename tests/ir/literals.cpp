#include <cmath>

#include "tests/support/kernels.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(literals)

BOOST_AUTO_TEST_CASE(a_literal_that_would_become_zero_or_infinity_is_refused) {
  const Field a("a", 1, {.dtype = f32}), h("h", 1, {.dtype = f16}), b("b", 1, {.dtype = bf16});
  const Table tiny("tiny", {1.0, 1e-50});
  WEFT_CHECK_REFUSED("6.6e-50 would become 0.0 in 'f32'", create_kernel(a() = a() * 6.6e-50 / 6.6e-50));
  WEFT_CHECK_REFUSED("would become -inf", create_kernel(a() = max(a(), -1e300)));
  WEFT_CHECK_REFUSED("1e-50", create_kernel(a() = tiny[coord(0)]));
  WEFT_CHECK_REFUSED("1e-50", create_kernel(a() = cast(f32, a() * 1e-50)));
  WEFT_CHECK_REFUSED("1e-30 and 1e-30", create_kernel(a() = a() * (Expr(1e-30) * 1e-30)));
  WEFT_CHECK_REFUSED("would become inf", create_kernel(a() = a() / pow(Expr(1e20), 2)));
  WEFT_CHECK_REFUSED("70000 would become inf in 'f16'", create_kernel(h() = 70000));
  WEFT_CHECK_REFUSED("'f16'", create_kernel(h() = where(a() > 0, h(), Expr(1e-5) * 1e-5)));
  WEFT_CHECK_REFUSED("'bf16'", create_kernel(b() = 3.4e38));
}

BOOST_AUTO_TEST_CASE(casts_denormals_and_true_zeros_and_infinities_are_not) {
  const Field a("a", 1, {.dtype = f32}), h("h", 1, {.dtype = f16});
  const std::vector<std::pair<Expr, float>> cases{{cast(f32, 1e-50), 0.0F},
                                                  {cast(f32, Expr(1e30) * 1e30), HUGE_VALF},
                                                  {1e-42, 1e-42F},
                                                  {-HUGE_VAL, -HUGE_VALF},
                                                  {Expr(1.0) / 0.0, HUGE_VALF},
                                                  {Expr(0.5) - 0.5, 0.0F}};
  const Array result({1}, {.dtype = f32});
  for (const auto& [formula, value] : cases) {
    compile(create_kernel(a() = formula))({{a, result}});
    BOOST_TEST(result.read<float>()(0) == value);
  }
  BOOST_CHECK_NO_THROW(create_kernel(a() = a() + 1e-42, {.flush_denormals = true}));
  BOOST_CHECK_NO_THROW(create_kernel(h() = h() * 1e-10 * 1e10));
}

BOOST_AUTO_TEST_CASE(a_symbol_may_fade_to_zero_but_not_overflow) {
  const Field a("a", 1, {.dtype = f32});
  const Symbol single("single", f32), half("half", f16);
  BoundKernel bound = compile(create_kernel(a() = single + half))
                          .bind({{a, Array({1}, {.dtype = f32})}, {single, 1e-42}, {half, HUGE_VAL}});
  WEFT_CHECK_REFUSED("'half'", bound.set(half, 100'000));
  Simulation sim({a() = single}, Grid({1}));
  WEFT_CHECK_REFUSED("'single'", sim.set(single, 1e39));
  sim.set(single, 1e-50);
  BOOST_TEST(sim.get<double>(single) == 0);
  WEFT_CHECK_REFUSED("1e-50", Simulation({fill_ghosts(a, Dirichlet{1e-50})}, Grid({1}), {.ghost = 1}));
  WEFT_CHECK_REFUSED("1e-50", sim.fill(a, 1e-50));
}

BOOST_AUTO_TEST_CASE(a_tensor_refuses_a_number_that_its_type_would_lose) {
  LazyContext context;
  const Tensor single = context.zeros({2}, f32);
  WEFT_CHECK_REFUSED("1e-50 would become 0", single * 1e-50);
  WEFT_CHECK_REFUSED("would become inf", single + 1e300);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
