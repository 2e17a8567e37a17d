#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tests/runtime/helpers.hpp"

namespace weft::test {
namespace {

thread_local int mark_of_thread = 0;

/// Adds to the mark of each thread in a team, and returns their sum.
int mark_team(int amount) {
  int sum = 0;
#pragma omp parallel num_threads(3) reduction(+ : sum)
  sum = mark_of_thread += amount;
  return sum;
}

template <class Test>
bool holds_in_a_child(const Test& test) {
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGALRM, SIG_DFL);
    alarm(60);
    _exit(test() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(forks)

BOOST_AUTO_TEST_CASE(the_parent_keeps_its_threads) {
  const int before = mark_team(100);
  BOOST_TEST(holds_in_a_child([] { return true; }));
  BOOST_TEST(mark_team(0) == before);
}

BOOST_AUTO_TEST_CASE(children_and_their_children_get_whole_teams) {
  mark_team(0);
  const auto has_three_threads = [] {
    const int before = mark_team(0);
    return mark_team(1) == before + 3;
  };
  BOOST_TEST(holds_in_a_child([&] { return has_three_threads() && holds_in_a_child(has_three_threads); }));
}

BOOST_AUTO_TEST_CASE(a_child_keeps_the_count_of_threads) {
  const int usual = omp_get_max_threads();
  omp_set_num_threads(5);
  BOOST_TEST(holds_in_a_child([] { return omp_get_max_threads() == 5; }));
  omp_set_num_threads(usual);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
