#include <algorithm>
#include <deque>
#include <utility>

#include "weft/ir/core/message.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/optimize/kernel_group.hpp"
#include "weft/plan/optimize/passes.hpp"
#include "weft/plan/optimize/simplify_subscripts.hpp"

namespace weft::detail {
namespace {

/// Each box costs a kernel, which only many cells pay for.
constexpr std::int64_t fewest_narrowed_cells = 4096;
constexpr std::int64_t smallest_narrowed_share = 16;
constexpr std::size_t most_narrowed_boxes = 16;

bool may_partition(const Plan& plan, const KernelTask& kernel) {
  const Body& body = kernel.function.body();
  // A GPU's graphs keep no totals from one kernel to the next.
  if (kernel.function.target() != Target::Cpu && !body.reductions.empty()) return false;
  const auto is_computed = [&](const Subscript& subscript) {
    return (body.varies(subscript.dynamic) & with_any_axis) != 0 && (body.varies(subscript.dynamic) & with_data) == 0;
  };
  const auto may_simplify = [&](const Place& place) { return std::ranges::any_of(place.subscripts, is_computed); };
  const auto scatters = [](const FieldAccess& access) { return access.writes() && !access.offset; };
  return kernel.box.cells() >= fewest_narrowed_cells && std::ranges::any_of(body.places, may_simplify) &&
         std::ranges::none_of(kernel.accesses, scatters) && std::ranges::none_of(body.stores, &Store::atomic_add) &&
         stays_in_interiors(plan, kernel);
}

/// Boxes that cover the kernel's: large ones in which its formulas are simple, and the rims.
std::vector<Simplified> parts_of(const KernelTask& kernel) {
  const std::int64_t fewest = std::max(fewest_narrowed_cells, kernel.box.cells() / smallest_narrowed_share);
  std::vector<Simplified> parts;
  for (std::deque pending{kernel.box}; !pending.empty(); pending.pop_front()) {
    const Box cells = pending.front();
    const bool narrows = cells.cells() >= fewest && parts.size() < most_narrowed_boxes;
    parts.push_back(simplify_subscripts(kernel.function.assignments(), cells, narrows));
    std::ranges::copy(without(cells, parts.back().cells), std::back_inserter(pending));
  }
  return parts;
}

void append_parts(const Plan& plan, const KernelTask& whole, std::vector<Simplified> parts, Block& block) {
  CreateKernelConfig config = whole.function.config();
  config.iteration_slice.resize(whole.box.rank());
  for (Simplified& simplified : parts) {
    KernelTask part = whole;
    part.function = KernelFunction(std::move(simplified.assignments), config);
    part.box = simplified.cells;
    part.has_inferred_box = false;
    part.continues_totals = &simplified != &parts.front();
    find_accesses(plan, part);
    block.push_back({std::move(part)});
  }
}

void partition_block(Plan& plan, Block& block) {
  for (Task& task : std::exchange(block, {})) {
    for_each_block(task, [&](Block& inner) { partition_block(plan, inner); });
    const auto* kernel = task.as<KernelTask>();
    std::vector<Simplified> parts;
    if (kernel != nullptr && may_partition(plan, *kernel)) parts = parts_of(*kernel);
    if (parts.size() < 2) {
      block.push_back(std::move(task));
      continue;
    }
    plan.reasons.push_back(
        concat(kernel->label, " is cut into ", parts.size(), " boxes: its subscripts are simpler in ", parts[0].cells));
    append_parts(plan, *kernel, std::move(parts), block);
  }
}

}  // namespace

void partition_loops(Plan& plan) { partition_block(plan, plan.step); }

}  // namespace weft::detail
