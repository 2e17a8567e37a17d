#include "tests/support/kernels.hpp"
#include "tests/support/random/compare.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(random_kernels)

BOOST_AUTO_TEST_CASE(the_target_agrees_with_the_interpreter) {
  int failures = 0;
  for (const std::uint64_t seed : random_seeds(on_cpu() ? 120 : 30)) {
    BOOST_TEST_CHECKPOINT("WEFT_RANDOM_SEED=" << seed);
    const auto disagreement = find_disagreement(seed, {.target = default_device().target()});
    BOOST_CHECK_MESSAGE(!disagreement, disagreement.value_or(""));
    if (disagreement && ++failures == 5) break;
  }
}

BOOST_AUTO_TEST_CASE(a_planted_fault_is_found_and_shrunk) {
  // A jit that never forms an fma rounds twice.
  struct Unfused : Jit {
    [[nodiscard]] std::shared_ptr<const Executable> load(const KernelFunction& function) const override {
      CreateKernelConfig config = function.config();
      config.math = Math::Strict;
      return interpreter_jit()->load(KernelFunction(function.assignments(), config));
    }
  };
  const Contender faulty{.tuned = false, .adjust = [](auto& config) { config.jit = std::make_shared<Unfused>(); }};
  std::optional<std::string> report;
  for (std::uint64_t seed = 0; seed < 500 && !report; ++seed) report = find_disagreement(seed, faulty);
  BOOST_REQUIRE(report);
  BOOST_CHECK_MESSAGE(report->find("fma") != std::string::npos && report->size() < 1200, *report);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
