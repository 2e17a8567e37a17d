#include <random>

#include "tests/tools/weft/exported_kernel.hpp"
#include "tests/tools/weft/workshop.hpp"

namespace weft::test {
namespace {

/// Changes what a call is told of one array or of the box. The arrays stay within their memory.
void spoil(std::mt19937& random, const GuardedArguments& arrays, std::vector<Buffer>& buffers,
           std::optional<Box>& box) {
  const std::size_t victim = random() % buffers.size();
  const int rank = arrays[victim].first.rank();
  if (rank == 0) return;
  Buffer& buffer = buffers[victim];
  const int axis = static_cast<int>(random() % rank);
  switch (random() % 6) {
    case 0: buffer.box.upper[axis] -= buffer.interior().extent(axis) > 0 ? 1 : 0; break;
    case 1: ++buffer.box.lower[axis], ++buffer.box.upper[axis]; break;
    case 2: buffer.strides[axis] = 0; break;
    case 3:
      for (Buffer& each : buffers) std::ranges::fill(each.ghost, 0);
      break;
    case 4: box.reset(); break;
    default:
      if (box && box->rank() > 0) box->upper[axis % box->rank()] += 2;
  }
}

/// The message with which `call` is refused, or none.
std::string refusal_of(const std::function<void()>& call) {
  try {
    call();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

std::vector<std::vector<std::byte>> snapshot_of(const GuardedArguments& arrays) {
  std::vector<std::vector<std::byte>> snapshot;
  for (const auto& [field, array] : arrays) snapshot.emplace_back(array.bytes().begin(), array.bytes().end());
  return snapshot;
}

/// Throws unless the exported code refuses the spoilt calls that the library refuses, and then writes nothing.
int compare_verdicts(const ExportedKernel& exported, const KernelFunction& function, const GuardedArguments& arrays,
                     const std::vector<Argument>& symbols, const std::optional<Box>& box) {
  CreateKernelConfig config = function.config();
  config.target = Target::Cpu;
  config.jit = interpreter_jit();
  const Kernel reference = compile(create_kernel(function.assignments(), config));
  const auto before = snapshot_of(arrays);
  std::mt19937 random(arrays.size());
  int refusals = 0;
  for (int trial = 0; trial < 12 && !arrays.empty(); ++trial) {
    std::vector<Buffer> buffers = buffers_of(arrays);
    std::optional<Box> cells = box;
    spoil(random, arrays, buffers, cells);
    const std::string wanted = refusal_of([&] {
      std::vector<Argument> arguments = symbols;
      for (std::size_t i = 0; i < arrays.size(); ++i) {
        arguments.emplace_back(arrays[i].first, View(buffers[i], arrays[i].first.rank()));
      }
      static_cast<void>(reference.bind(arguments, {.box = cells}));
    });
    const std::string got = refusal_of([&] { exported(arrays, buffers, symbols, cells); });
    // Checked mode reports after the run, which binding does not reach.
    const bool refused_by_export = !got.empty() && !has_part(got, "the kernel ran");
    if (wanted.empty() == refused_by_export) detail::fail("the library says '", wanted, "', the export '", got, "'");
    if (refused_by_export && snapshot_of(arrays) != before) detail::fail("a refused call wrote: ", got);
    refusals += refused_by_export ? 1 : 0;
    for (std::size_t i = 0; i < arrays.size(); ++i) std::ranges::copy(before[i], arrays[i].second.bytes().begin());
  }
  return refusals;
}

void check_random_exports(Target target, const std::string& compiler, int usual_count) {
  int refusals = 0;
  const KernelCaller call = [&](const auto& function, const auto& arrays, const auto& symbols, const auto& box) {
    const ExportedKernel exported(function, compiler);
    refusals += compare_verdicts(exported, function, arrays, symbols, box);
    return exported(arrays, buffers_of(arrays), symbols, box);
  };
  const std::vector<std::uint64_t> seeds = random_seeds(usual_count);
  for (const std::uint64_t seed : seeds) {
    BOOST_TEST_CHECKPOINT("WEFT_RANDOM_SEED=" << seed);
    const auto disagreement = find_disagreement(seed, {.target = target, .tuned = false, .call = call});
    BOOST_CHECK_MESSAGE(!disagreement, disagreement.value_or(""));
  }
  if (seeds.size() > 3) BOOST_CHECK_GT(refusals, 0);
}

Verdict has_nvidia_card(boost::unit_test::test_unit_id /*test*/) {
  Verdict verdict(std::ranges::count(available_devices(), Target::Cuda, &Device::target) > 0);
  verdict.message() << "there is no NVIDIA GPU";
  return verdict;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(exported_random_kernels)

// No flag asks the compiler to leave a * b + c alone: the source itself must.
BOOST_AUTO_TEST_CASE(c_agrees_with_the_jit) {
  check_random_exports(Target::Cpu, "cc -O2 -march=native -fopenmp -Wall -Werror -shared -fPIC", 12);
}

BOOST_AUTO_TEST_CASE(hip_on_the_host_agrees_with_the_jit) {
  check_random_exports(
      Target::Hip, concat("c++ -shared -fPIC -I'", source_path("tests/tools/weft/data/hip_on_host"), "' -x c++"), 3);
}

BOOST_AUTO_TEST_CASE(cuda_agrees_with_the_jit,
                     *boost::unit_test::precondition(has_nvidia_card) * needs_program("nvcc")) {
  check_random_exports(Target::Cuda, "nvcc --fmad=false -arch=native -shared -Xcompiler=-fPIC", 12);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
