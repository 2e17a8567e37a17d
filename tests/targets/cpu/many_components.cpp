// LLVM's time grows faster than the length of a block, and than the number of values that are live at once.
#include <map>
#include <sstream>

#include "tests/support/kernels.hpp"
#include "weft/jit/cpu/cpu_jit.hpp"
#include "weft/targets/cpu/codegen.hpp"

namespace weft::test {
namespace {

struct CodeSize {
  int longest_block = 0;
  int most_live = 0;  ///< between their definitions and their last uses, in the order of the text
};

CodeSize size_of_code(const KernelFunction& function) {
  const detail::CpuSchedule schedule =
      detail::schedule_on_cpu(function, detail::profile_of(function.body()), detail::usual_invocation(function),
                              detail::host_cpu_at(InstructionSet::Avx2), detail::CpuUse::whole_calls);
  std::istringstream text(detail::generate_cpu_code(function, schedule.variant, detail::CpuOutput::emitted_ir));
  CodeSize size;
  std::map<std::string, std::pair<int, int>> lives;
  int number = 0;
  int in_block = 0;
  for (std::string line; std::getline(text, line); ++number) {
    in_block = line.starts_with("  ") ? in_block + 1 : 0;
    size.longest_block = std::max(size.longest_block, in_block);
    for (std::size_t at = line.find('%'); at != std::string::npos; at = line.find('%', at + 1)) {
      const std::string name = line.substr(at, line.find_first_of(" ,)", at) - at);
      lives.try_emplace(name, number, number).first->second.second = number;
    }
  }
  std::map<int, int> changes;
  for (const auto& [name, life] : lives) {
    ++changes[life.first];
    --changes[life.second];
  }
  for (int live = 0; const auto& [line, change] : changes) size.most_live = std::max(size.most_live, live += change);
  return size;
}

/// As a boundary's kernel does.
KernelFunction copy_within_field(int components) {
  const Field u("u", 2, {.components = {components}});
  std::vector<Assignment> stores;
  stores.reserve(components);
  for (int k = 0; k < components; ++k) stores.push_back(u(0, -1)[k] = u()[k]);
  return create_kernel(simultaneous(stores), {.iteration_slice = {{}, {.start = 0, .stop = 1}}});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(cpu_many_components)

BOOST_AUTO_TEST_CASE(more_components_make_neither_longer_blocks_nor_more_live_values) {
  const CodeSize few = size_of_code(copy_within_field(300));
  const CodeSize many = size_of_code(copy_within_field(900));
  BOOST_TEST(many.longest_block < 1.2 * few.longest_block);
  BOOST_TEST(many.most_live < 1.2 * few.most_live);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
