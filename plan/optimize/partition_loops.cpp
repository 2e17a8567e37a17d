#include <algorithm>
#include <deque>
#include <utility>

#include "weft/ir/core/message.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/ir/program/stage_function.hpp"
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

void rename_results(std::vector<Assignment>& assignments, const std::map<const void*, Symbol>& shares) {
  for (Assignment& assignment : assignments) {
    AssignmentNode node = assignment.node();
    if (auto* group = std::get_if<Group>(&node.action)) rename_results(group->members, shares);
    if (auto* reduce = std::get_if<ReduceToSymbol>(&node.action)) reduce->symbol = shares.at(reduce->symbol.identity());
    assignment = Assignment(std::move(node));
  }
}

/// Each part reduces into symbols of its own, and scalar tasks join those.
void append_parts(const Plan& plan, const KernelTask& whole, std::vector<Simplified> parts, Block& block) {
  const Body& body = whole.function.body();
  CreateKernelConfig config = whole.function.config();
  config.iteration_slice.resize(whole.box.rank());
  std::vector<Expr> totals(body.reductions.size());
  for (std::size_t number = 0; number < parts.size(); ++number) {
    std::map<const void*, Symbol> shares;
    for (std::size_t k = 0; k < totals.size(); ++k) {
      const Reduction& reduction = body.reductions[k];
      const DType type = body[reduction.value].type;
      const Symbol share(own_symbol_name(concat("share ", number, " of ", k)), is_float(type) ? f64 : type);
      shares.emplace(reduction.symbol->identity(), share);
      totals[k] = number == 0 ? Expr(share) : binary(op_of(reduction.combine), totals[k], share);
    }
    rename_results(parts[number].assignments, shares);
    KernelTask part = whole;
    part.function = KernelFunction(std::move(parts[number].assignments), config);
    part.box = parts[number].cells;
    part.has_inferred_box = false;
    find_accesses(plan, part);
    block.push_back({std::move(part)});
  }
  for (std::size_t k = 0; k < totals.size(); ++k) {
    const Symbol& symbol = *body.reductions[k].symbol;
    block.push_back({ScalarTask{symbol, scalar_function(symbol, body.reductions[k].result_type, totals[k], config)}});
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
