#include "weft/plan/optimize/can_share_kernel.hpp"

#include <algorithm>
#include <set>

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/formulas.hpp"

namespace weft::detail {
namespace {

bool captures(const KernelFunction& definer, const KernelFunction& user) {
  const std::vector<Input>& inputs = user.body().inputs;
  if (inputs.empty() || !inputs.front().symbol) return false;
  std::set<const void*> defined;
  for_each_assignment(definer.assignments(), [&](const AssignmentNode& node) {
    if (const auto* let = std::get_if<Let>(&node.action)) defined.insert(let->symbol.identity());
  });
  for (const Expr& expr : post_order(formulas_of(definer.assignments()))) {
    if (expr.node().op == Op::reduce) defined.insert(expr.node().as<ReduceOver>().index.identity());
  }
  return std::ranges::any_of(
      inputs, [&](const Input& input) { return input.symbol && defined.contains(input.symbol->identity()); });
}

auto arithmetic_of(const CreateKernelConfig& config) {
  return std::tuple(config.default_dtype, config.index_dtype, config.math, config.flush_denormals, config.checked);
}

}  // namespace

bool can_share_kernel(const KernelTask& a, const KernelTask& b) {
  const CreateKernelConfig& first = a.function.config();
  const CreateKernelConfig& second = b.function.config();
  if (!a.rings.empty() || !b.rings.empty()) return false;
  return arithmetic_of(first) == arithmetic_of(second) && !first.assume_independent && !second.assume_independent &&
         a.box.rank() == b.box.rank() && !captures(a.function, b.function) && !captures(b.function, a.function);
}

}  // namespace weft::detail
