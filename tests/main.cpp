// The entry point of every Boost.Test program. A run that could check nothing on this machine exits as skipped.
#define BOOST_TEST_MODULE weft
#define BOOST_TEST_NO_MAIN
#include <boost/test/results_collector.hpp>
#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <iostream>
#include <string_view>

namespace {

constexpr int exit_skipped = 77;

bool host_lacks(std::string_view level) {
  if (level == "avx512") return !__builtin_cpu_supports("avx512vl");
  if (level == "avx2") return !__builtin_cpu_supports("avx2");
  return false;
}

// Notes whether every selected test case was skipped, as those that need a GPU are on a machine without one.
class SkipObserver : public boost::unit_test::test_observer {
 public:
  void test_finish() override {
    const auto root = boost::unit_test::framework::master_test_suite().p_id;
    const auto& results = boost::unit_test::results_collector.results(root);
    nothing_ran_ = results.p_test_cases_passed == 0U && results.p_test_cases_warned == 0U;
  }

  // Boost 1.74 reads an uninitialized flag after starting any observer that sorts before its own, of priority 0.
  int priority() override { return 10; }

  bool nothing_ran() const { return nothing_ran_; }

 private:
  bool nothing_ran_ = false;
};

SkipObserver skip_observer;

bool initialize_tests() {
  boost::unit_test::framework::register_observer(skip_observer);
  return init_unit_test();
}

}  // namespace

int main(int argc, char** argv) {
  const char* level = std::getenv("WEFT_CPU");
  if (level != nullptr && host_lacks(level)) {
    std::cout << "skipped: this CPU lacks " << level << '\n';
    return exit_skipped;
  }
  const int status = boost::unit_test::unit_test_main(&initialize_tests, argc, argv);
  return status == EXIT_SUCCESS && skip_observer.nothing_ran() ? exit_skipped : status;
}
