#include <boost/test/unit_test.hpp>
#include <weft/weft.hpp>

#include "runtime/helpers.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(kernel_costs)

const Tag first{"part", "first"}, second{"part", "second"};

BOOST_AUTO_TEST_CASE(a_stencil_moves_each_element_once) {
  const Field u("u", 2), next("next", 2, {.dtype = f32}), profile("profile", 1, {.axes = {1}});
  const Symbol alpha("alpha");
  const Expr value = u() + 2 * alpha * profile() * (u(1, 0) + u(-1, 0) + u(0, 1) + u(0, -1));
  const Cost total = attribute_cost(create_kernel(next() = value), "part").total();
  BOOST_TEST(total.flops == 6);  // 2 * alpha is the same in every cell
  BOOST_TEST(total.bytes == 12);
}

BOOST_AUTO_TEST_CASE(a_tag_covers_what_leads_to_it_up_to_the_next) {
  const Field a("a", 1), b("b", 1), c("c", 1), out("out", 1);
  const Expr common = sqrt(a() + 1);
  const Expr inner = (common * b()).tagged(first).tagged({"other", "kind"});
  const Expr outer = (sin(inner) / common).tagged(second);
  const CostReport report = attribute_cost(create_kernel(out() = outer - c()), "part");
  BOOST_TEST((report.exclusive(first) == Cost{1, 8}));
  BOOST_TEST((report.exclusive(second) == Cost{2, 0}));
  BOOST_TEST((report.shared() == Cost{2, 8}));
  BOOST_TEST((report.untagged() == Cost{1, 16}));
  BOOST_TEST((report.inclusive(first) == Cost{3, 16}));
  BOOST_TEST((report.total() == Cost{6, 32}));
  BOOST_TEST(detail::concat(report).find("second") != std::string::npos);
  CHECK_REFUSED("'other'", report.exclusive({"other", "kind"}));
}

BOOST_AUTO_TEST_CASE(a_tagged_product_does_not_cover_the_term_it_is_added_to) {
  const Field a("a", 1), b("b", 1), out("out", 1);
  const CostReport report = attribute_cost(create_kernel(out() = exp(a()) + (b() * 3).tagged(first)), "part");
  BOOST_TEST((report.exclusive(first) == Cost{1, 8}));
  BOOST_TEST((report.untagged() == Cost{2, 16}));
}

BOOST_AUTO_TEST_CASE(assignments_and_loops_count) {
  const Field f("f", 1, {.components = {9}}), density("density", 1);
  const Symbol q("q"), total("total");
  const CostReport report = attribute_cost(create_kernel({(density() = sum_over(q, 0, 9, f()[q] * 3)).tagged(first),
                                                          set_sum(total, cast(f64, coord(0))).tagged(second)}),
                                           "part");
  BOOST_TEST((report.exclusive(first) == Cost{18, 80}));
  BOOST_TEST((report.exclusive(second) == Cost{1, 0}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
