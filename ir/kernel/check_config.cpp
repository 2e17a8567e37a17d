#include "weft/ir/kernel/check_config.hpp"

#include <algorithm>
#include <bit>

#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

void check_option_range(std::string_view option, std::optional<std::int64_t> value, std::int64_t lowest,
                        std::int64_t highest) {
  if (!value || (*value >= lowest && *value <= highest)) return;
  fail(quote(option), " must lie from ", lowest, " to ", highest, ", but is ", *value);
}

void check_cpu_optim(const CpuOptimConfig& optim, int loops) {
  check_option_range("threads", optim.threads, 1, 1024);
  check_option_range("lanes", optim.lanes, 1, 64);
  check_option_range("rows", optim.rows, 1, 8);
  check_option_range("prefetch", optim.prefetch, 0, 1 << 24);
  if (optim.lanes && !std::has_single_bit(static_cast<unsigned>(*optim.lanes))) {
    fail("'lanes' must be a power of two, but is ", *optim.lanes);
  }
  if (!optim.block.empty() && optim.block.size() != loops) {
    fail("'block' needs a size for each of the kernel's ", loops, " loops, but is ", optim.block);
  }
  for (const std::int64_t size : optim.block) check_option_range("block", size, 0, limits::coordinate);
}

void check_domain_options(const CreateKernelConfig& config, int rank) {
  const std::array set{config.ghost_layers.is_set(), !config.iteration_slice.empty(), config.index_field.has_value()};
  if (std::ranges::count(set, true) > 1) {
    fail("'ghost_layers', 'iteration_slice' and 'index_field' each say where the kernel runs; set at most one");
  }
  if (config.ghost_layers.is_set()) {
    if (!config.ghost_layers.fits_rank(rank))
      fail("'ghost_layers' needs one number, or an entry for each of ", rank, " axes");
    for (int axis = 0; axis < rank; ++axis) {
      check_option_range("ghost_layers", config.ghost_layers[axis].lower, 0, limits::coordinate);
      check_option_range("ghost_layers", config.ghost_layers[axis].upper, 0, limits::coordinate);
    }
  }
  for (const Slice& slice : config.iteration_slice) {
    if (slice.step < 1 || slice.step > limits::coordinate) {
      fail("a 'step' of the 'iteration_slice' must lie from 1 to ", limits::coordinate, ", but is ", slice.step,
           "; to run backward, use a sweep");
    }
    if (slice.single && (!slice.start || slice.stop || slice.step != 1)) {
      fail("a single layer of the 'iteration_slice' takes a start and nothing else; write Slice::at(index)");
    }
  }
  if (config.sweep) {
    if (config.index_field) fail("a 'sweep' cannot run over the index field ", quote(config.index_field->name()));
    check_option_range("sweep", config.sweep->axis, 0, rank - 1);
  }
}

}  // namespace

void check_config(const CreateKernelConfig& config, int rank) {
  if (config.function_name.empty()) fail("the 'function_name' is empty; give one or leave it out");
  if (config.index_dtype != i32 && config.index_dtype != i64) {
    fail("the 'index_dtype' must be i32 or i64, but is ", config.index_dtype);
  }
  const bool on_cpu = config.target == Target::Cpu;
  if (on_cpu ? config.gpu_optim.has_value() : config.cpu_optim.has_value()) {
    fail(on_cpu ? "'gpu_optim'" : "'cpu_optim'", " does not apply to the target ", config.target, "; leave it out");
  }
  if (config.cpu_optim) check_cpu_optim(*config.cpu_optim, config.index_field ? 1 : rank);
  check_domain_options(config, rank);
}

}  // namespace weft::detail
