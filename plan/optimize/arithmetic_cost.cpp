#include "weft/plan/optimize/arithmetic_cost.hpp"

#include <algorithm>

#include "weft/ir/cost/operation_cost.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/accesses.hpp"

namespace weft::detail {

double additions_for(const Node& node) {
  return operation_cost(node.op).cpu_time * std::max(size_of(node.type), 4) / 8.0;
}

double arithmetic_cost(const KernelTask& task) {
  const Body& body = task.function.body();
  double per_cell = 0;
  for (const NodeId id : reachable(body, effect_roots(body)))
    per_cell += body.varies(id) != 0 ? additions_for(body[id]) : 0;
  return per_cell * static_cast<double>(task.box.cells());
}

double mean_cell_work(const Plan& plan) {
  double work = 0;
  double cells = 0;
  for_each_task<KernelTask>(plan.step, [&](const KernelTask& task) {
    if (!task.is_bulk()) return;
    work += arithmetic_cost(task) + bytes_moved(plan, task);
    cells += static_cast<double>(task.box.cells());
  });
  return cells > 0 ? work / cells : 0;
}

double overlapped(double a, double b) {
  constexpr double exposed = 0.25;  // the share of the shorter that the longer does not hide
  return std::max(a, b) + exposed * std::min(a, b);
}

}  // namespace weft::detail
