#include "weft/targets/cpu/interleave_chains.hpp"

#include <set>

#include "tests/support/kernels.hpp"

namespace weft::test {
namespace {

/// The operations of the interleaved kernel, with 'l' for a load, 'd' for a division and 'a' or 'm' for the others.
std::string interleaved(const std::vector<Assignment>& assignments) {
  const KernelFunction function = create_kernel(assignments);
  const detail::Body& body = function.body();
  std::vector<detail::NodeId> order = detail::evaluation_order(body, detail::effect_roots(body));
  std::erase_if(order, [&](detail::NodeId id) { return body[id].varies == 0; });
  std::set<detail::NodeId> missing(order.begin(), order.end());
  std::string letters;
  for (const detail::NodeId id : detail::interleave_chains(body, order, 64)) {
    detail::for_each_input(body, id, [&](detail::NodeId input) { BOOST_TEST(!missing.contains(input)); });
    BOOST_TEST(missing.erase(id) == 1U);
    const detail::Op op = body[id].op;
    letters += op == detail::Op::load ? 'l' : op == detail::Op::div ? 'd' : op == detail::Op::add ? 'a' : 'm';
  }
  BOOST_TEST(missing.empty());
  return letters;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(cpu_interleaving)

BOOST_AUTO_TEST_CASE(long_chains_take_turns) {
  const Field u("u", 1), v("v", 1), sum("sum", 1), product("product", 1);
  Expr added = u(), multiplied = v();
  for (int k = 0; k < 20; ++k) {
    added = added + 3;
    multiplied = multiplied * 3;
  }
  const std::string letters = interleaved({sum() = added, product() = multiplied});
  BOOST_TEST(letters.find("amamamam") != std::string::npos, letters);
}

BOOST_AUTO_TEST_CASE(other_work_fills_the_wait_for_a_quotient) {
  const Field u("u", 1), v("v", 1), first("first", 1), second("second", 1);
  BOOST_TEST(interleaved({first() = 3 / u() + 1, second() = v() * 3}) == "ldlma");
}

BOOST_AUTO_TEST_CASE(what_does_not_wait_keeps_its_order) {
  const Field u("u", 1), v("v", 1), first("first", 1), second("second", 1);
  BOOST_TEST(interleaved({first() = u() + 1, second() = v() * 3}) == "lalm");
}

BOOST_AUTO_TEST_CASE(a_load_follows_the_load_of_its_index) {
  const Field u("u", 1), index("index", 1, {.dtype = i64}), out("out", 1);
  BOOST_TEST(interleaved({out() = u.at(index()) + 1}).ends_with("la"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
