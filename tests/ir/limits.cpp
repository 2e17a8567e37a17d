// Large graphs, many kernels, and the life of the process.
#include <dlfcn.h>
#include <malloc.h>
#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <fstream>
#include <sstream>

#include "tests/support/kernels.hpp"

namespace weft::test {
namespace {

Expr chain_of_additions(const Field& u, int count) {
  Expr sum = u();
  for (int i = 0; i < count; ++i) sum += i;
  return sum;
}

/// The heap in use, and the executable pages that belong to no file.
std::int64_t bytes_held() {
  std::int64_t bytes = static_cast<std::int64_t>(mallinfo2().uordblks);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find(" r-xp 00000000 00:00 0 ") == std::string::npos) continue;
    bytes += std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16);
  }
  return bytes;
}

bool fills_with_two_threads(double value) {
  const Field u("u", 2);
  const Array values({40, 50});
  compile(create_kernel(u() = value, {.cpu_optim = CpuOptimConfig{.threads = 2}}))({{u, values}});
  return static_cast<bool>(holds(values, constant(value)));
}

Verdict passes_in_a_child(const std::function<bool()>& test) {
  const pid_t child = fork();
  if (child == 0) {
    signal(SIGALRM, SIG_DFL);
    alarm(60);
    try {
      _exit(test() ? 0 : 1);
    } catch (const std::exception&) {
      _exit(2);
    }
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(kernel_limits)

BOOST_AUTO_TEST_CASE(a_formula_squared_500_times_stays_small) {
  const Field u("u", 1);
  Expr power = u();
  for (int i = 0; i < 500; ++i) power *= power;
  const KernelFunction function = create_kernel(u() = power);
  WEFT_CHECK((std::ostringstream() << function).str().size() < 50'000);
  const Array values = listed(f64, {-1, 0.5, 2});
  compile(function)({{u, values}});
  WEFT_CHECK(holds(values, {1, 0, HUGE_VAL}));
}

BOOST_AUTO_TEST_CASE(a_kernel_of_50000_nodes_runs) {
  const Field u("u", 1);
  const KernelFunction function = create_kernel(u() = chain_of_additions(u, 25'000));
  WEFT_CHECK((std::ostringstream() << function).str().size() < 2'000'000);
  const Array values = filled({19});
  compile(function)({{u, values}});
  WEFT_CHECK(holds(values, [](const Index& at) { return scattered(at) + 25'000.0 * 24'999 / 2; }));
}

BOOST_AUTO_TEST_CASE(input_past_a_limit_is_refused) {
  const Field u("u", 1), out("out", 1);
  WEFT_CHECK_REFUSED(std::to_string(limits::nodes), create_kernel(u() = chain_of_additions(u, 1'000'000)));
  Expr doubling = u();
  for (int i = 0; i < 40; ++i) doubling += shift(doubling, {std::int64_t{1} << i});
  WEFT_CHECK_REFUSED(std::to_string(limits::nodes), create_kernel(out() = doubling));
  WEFT_CHECK_REFUSED("'u'", create_kernel(out() = u(std::int64_t{1} << 62)));
  WEFT_CHECK_REFUSED("'wide'", Field("wide", limits::axes + 1));
  WEFT_CHECK_REFUSED("'deep'", Field("deep", 1, {.components = {limits::components, 2}}));
}

BOOST_AUTO_TEST_CASE(dropped_kernels_give_their_memory_back) {
  const Field u("u", 0);
  const auto compile_and_drop = [&](int first, int count) {
    for (int i = first; i < first + count; ++i) compile(create_kernel(u() = i));
  };
  compile_and_drop(0, 100);
  const std::int64_t before = bytes_held();
  compile_and_drop(100, 2000);
  BOOST_CHECK_LT(bytes_held() - before, 2000 * 256);
}

BOOST_AUTO_TEST_CASE(a_call_inside_a_parallel_region_belongs_to_its_thread) {
  bool right = true;
#pragma omp parallel num_threads(3) reduction(&& : right)
  right = omp_get_thread_num() == 1 || fills_with_two_threads(1 + omp_get_thread_num());
  WEFT_CHECK(right);
}

BOOST_AUTO_TEST_CASE(a_forked_child_compiles_and_runs) {
  WEFT_CHECK(fills_with_two_threads(1));
  WEFT_CHECK(passes_in_a_child([] { return fills_with_two_threads(2); }));
  WEFT_CHECK(fills_with_two_threads(3));
}

BOOST_AUTO_TEST_CASE(a_program_may_load_an_llvm_of_its_own) {
  WEFT_CHECK(passes_in_a_child([] {
    void* llvm = dlopen("libLLVM.so.19.1", RTLD_NOW | RTLD_GLOBAL);
    if (llvm == nullptr) return false;
    const auto call = [&](const char* name) { return reinterpret_cast<void* (*)()>(dlsym(llvm, name))(); };
    return call("LLVMContextCreate") != nullptr && fills_with_two_threads(4) && call("LLVMCreateBuilder") != nullptr;
  }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
