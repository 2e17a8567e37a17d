#include "weft/runtime/machine.hpp"

#include <omp.h>
#include <sched.h>

#include <boost/test/unit_test.hpp>
#include <fstream>
#include <future>
#include <map>

#include "tests/jit/gpu/scoped_variable.hpp"
#include "weft/runtime/cpu_quota.hpp"
#include "weft/runtime/files/process.hpp"

namespace weft::test {
namespace {

detail::CpuProperties synthetic_cpu(const char* description) {
  const ScopedVariable synthetic("HWLOC_SYNTHETIC", description);
  return detail::detect_topology().cpu;
}

/// 0 for none.
int quota_among(const std::map<std::string, std::string>& files) {
  const detail::ScratchFolder root;
  for (const auto& [name, text] : files) {
    const std::filesystem::path path = root / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }
  return detail::cpu_quota(root / "").value_or(0);
}

int quota_in_v2(const std::string& own, const std::string& parent = "max 100000") {
  return quota_among({{"proc/self/cgroup", "0::/pods/solver"},
                      {"proc/self/mountinfo", "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw"},
                      {"sys/fs/cgroup/other/cpu.max", "100000 100000"},
                      {"sys/fs/cgroup/pods/cpu.max", parent},
                      {"sys/fs/cgroup/pods/solver/cpu.max", own}});
}

/// As Docker mounts it: the container's own group is the top of what it sees.
int quota_in_v1(const std::string& microseconds) {
  return quota_among({{"proc/self/cgroup", "5:cpuset:/elsewhere\n4:cpu,cpuacct:/docker/abc\n0::/"},
                      {"proc/self/mountinfo",
                       "39 36 0:35 / /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
                       "40 36 0:36 /docker/abc /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
                       "46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw"},
                      {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", microseconds},
                      {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000"}});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(machine_description)

BOOST_AUTO_TEST_CASE(caches_are_those_that_one_core_reaches) {
  const detail::CpuProperties epyc = synthetic_cpu("pack:2 l3:4(size=33554432) l2:8(size=1048576) core:1 pu:2");
  BOOST_TEST(epyc.cores == 128);
  BOOST_TEST(epyc.l2_bytes == 1 << 20);
  BOOST_TEST(epyc.l3_bytes == 32 << 20);
}

BOOST_AUTO_TEST_CASE(a_small_virtual_machine_counts_on_part_of_a_large_cache) {
  const detail::CpuProperties slice = synthetic_cpu("pack:1 l3:1(size=314572800) l2:2(size=2097152) core:1 pu:1");
  BOOST_TEST(slice.whole_l3_bytes == 300 << 20);
  BOOST_TEST(slice.l3_bytes == 32 << 20);
}

BOOST_AUTO_TEST_CASE(no_cache_is_empty) {
  BOOST_TEST(synthetic_cpu("pack:1 l2:4(size=262144) core:1 pu:1").l3_bytes == 256 << 10);
  const detail::CpuProperties hidden = synthetic_cpu("pack:1 core:3 pu:1");
  BOOST_TEST(hidden.cores == 3);
  BOOST_TEST((hidden.l2_bytes >= 64 << 10 && hidden.l3_bytes >= hidden.l2_bytes));
}

BOOST_AUTO_TEST_CASE(a_bound_thread_finds_the_same_cores_and_stays_bound) {
  const auto [cores, allowed] = std::async(std::launch::async, [] {
                                  cpu_set_t set{};
                                  CPU_SET(sched_getcpu(), &set);
                                  sched_setaffinity(0, sizeof set, &set);
                                  const int found = detail::detect_topology().cpu.cores;
                                  sched_getaffinity(0, sizeof set, &set);
                                  return std::pair(found, CPU_COUNT(&set));
                                }).get();
  BOOST_TEST(cores == detail::host_cpu().cores);
  BOOST_TEST(allowed == 1);
}

BOOST_AUTO_TEST_CASE(the_quota_is_the_least_of_the_groups_above_the_process) {
  BOOST_TEST(quota_in_v2("400000 100000") == 4);
  BOOST_TEST(quota_in_v2("400000 100000", "300000 100000") == 3);
  BOOST_TEST(quota_in_v2("max 100000", "250000 100000") == 2);
  BOOST_TEST(quota_in_v2("20000 100000") == 1);
  BOOST_TEST(quota_in_v1("300000") == 6);
}

BOOST_AUTO_TEST_CASE(a_missing_or_unreadable_quota_is_no_limit) {
  for (const char* text : {"max 100000", "", "100000", "100000 0"}) BOOST_TEST(quota_in_v2(text) == 0);
  BOOST_TEST(quota_in_v1("-1") == 0);
  BOOST_TEST(quota_among({}) == 0);
}

BOOST_AUTO_TEST_CASE(the_team_keeps_to_the_quota_unless_the_user_chose_it) {
  const int usual = omp_get_max_threads();
  {
    const ScopedVariable chosen("OMP_NUM_THREADS", std::to_string(usual));
    BOOST_TEST(detail::default_threads(1) == usual);
  }
  const ScopedVariable unset("OMP_NUM_THREADS", "");
  BOOST_TEST(detail::default_threads(1) == 1);
  BOOST_TEST(detail::default_threads(usual + 1) == usual);
  BOOST_TEST(detail::default_threads(std::nullopt) == usual);
  BOOST_TEST(omp_get_max_threads() == usual);
  omp_set_num_threads(usual + 3);
  BOOST_TEST(detail::default_threads(1) == usual + 3);
  omp_set_num_threads(usual);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
