#include <algorithm>
#include <bit>
#include <ostream>

#include "tests/support/random/random_kernel.hpp"
#include "weft/dsl/create_kernel.hpp"
#include "weft/runtime/machine.hpp"
#include "weft/targets/gpu/traits.hpp"

namespace weft::test {
namespace {

CpuOptimConfig random_cpu_options(Chooser& choose, int rank) {
  CpuOptimConfig options;
  // A new option stops this from compiling, until it is chosen here and printed below.
  auto& [threads, instruction_set, lanes, vector_math, hoist, rows, block, prefetch, streaming_stores] = options;
  if (choose.one_in(3)) threads = choose.among({2, 1, 3});
  if (choose.one_in(3)) {
    instruction_set = std::min(static_cast<InstructionSet>(choose.below(3)), detail::host_instruction_set());
  }
  if (choose.one_in(3)) lanes = choose.among({1, 2, 4, 8, 16, 1, 2, 4, 8, 16, 32, 64});
  // The code grows with rows times lanes.
  if (choose.one_in(3)) rows = lanes > 16 ? 1 : choose.among({1, 2, 2, 3, 4, lanes <= 4 && lanes ? 8 : 2});
  if (choose.one_in(4)) prefetch = choose.among({0, 64, 4096});
  if (choose.one_in(3)) streaming_stores = choose.below(4) < 3;
  if (choose.one_in(4)) {
    for (int axis = 0; axis < rank; ++axis) block.push_back(choose.among({0, 1, 2, 5, 16}));
  }
  hoist = !choose.one_in(6);
  vector_math = !choose.one_in(6);
  return options;
}

GpuOptimConfig random_gpu_options(Chooser& choose, const detail::Body& body) {
  GpuOptimConfig options;
  const int thread_axes = body.rank - std::popcount(body.ordered_axes);
  if (choose.one_in(3) && thread_axes > 0) {
    options.block = {choose.among({32, 64, 8, 5})};
    if (thread_axes > 1) options.block.push_back(choose.among({1, 2, 4}));
  }
  if (choose.one_in(2)) {
    const auto unrollable = detail::gpu_traits(body).unrollable;
    for (int axis = 0; axis < body.rank; ++axis) {
      const int cells = axis == 0 ? choose.among({1, 2, 4}) : choose.among({1, 2, 3});
      const bool fits = (unrollable & detail::with_axis(axis)) != 0 && cells * options.cells_per_thread.product() <= 12;
      options.cells_per_thread.push_back(fits ? cells : 1);
    }
  }
  const bool can_march = body.rank > 1 && body.ordered_axes == 0 && !body.has_dependent_range();
  if (choose.one_in(2) && can_march) options.march = choose.among({1, 3, 8});
  if (choose.one_in(3)) options.access_bytes = 1 << choose.below(5);
  options.align_rows = !choose.one_in(4);
  options.narrow_offsets = !choose.one_in(4);
  return options;
}

template <class T>
void print_option(std::ostream& out, const char* name, const std::optional<T>& value) {
  if (value) out << ' ' << name << '=' << *value;
}

void print_options(std::ostream& out, const CreateKernelConfig& config) {
  out << "index_dtype=" << config.index_dtype << " strict=" << (config.math == Math::Strict);
  if (const auto& cpu = config.cpu_optim) {
    out << " block=" << cpu->block << " hoist=" << cpu->hoist << " vector_math=" << cpu->vector_math;
    print_option(out, "threads", cpu->threads);
    if (cpu->instruction_set) out << " instruction_set=" << static_cast<int>(*cpu->instruction_set);
    print_option(out, "lanes", cpu->lanes);
    print_option(out, "rows", cpu->rows);
    print_option(out, "prefetch", cpu->prefetch);
    print_option(out, "streaming_stores", cpu->streaming_stores);
  }
  if (const auto& gpu = config.gpu_optim) {
    out << " block=" << gpu->block << " cells_per_thread=" << gpu->cells_per_thread << " align_rows=" << gpu->align_rows
        << " narrow_offsets=" << gpu->narrow_offsets;
    print_option(out, "march", gpu->march);
    print_option(out, "access_bytes", gpu->access_bytes);
  }
}

}  // namespace

void tune_randomly(Chooser choose, RandomKernel& kernel) {
  if (choose.below(4) == 0) return;
  CreateKernelConfig& config = kernel.config;
  if (config.target == Target::Cpu) {
    config.cpu_optim = random_cpu_options(choose, config.index_field ? 1 : kernel.operands[0].field.rank());
  } else {
    config.gpu_optim = random_gpu_options(choose, create_kernel(kernel.assignments, config).body());
  }
}

std::ostream& operator<<(std::ostream& out, const RandomKernel& kernel) {
  print_options(out, kernel.config);
  print_option(out, "box", kernel.box);
  for (const auto& [symbol, value] : kernel.symbols) out << ' ' << symbol.name() << '=' << value;
  for (const RandomOperand& operand : kernel.operands) {
    const GuardedArray array(operand.shape, operand.placement);
    out << '\n'
        << operand.field << ": " << operand.placement.dtype << ' ' << array.buffer().box << " ghost "
        << array.buffer().ghost << " strides " << array.buffer().strides
        << (operand.placement.aligned ? " aligned" : "");
  }
  return out;
}

}  // namespace weft::test
