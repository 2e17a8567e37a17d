#include "weft/sim/executors/ranks/kernel_share.hpp"

#include <algorithm>

#include "weft/ir/core/cell_set.hpp"
#include "weft/ir/interpret/evaluator.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/ranks/kernel_split.hpp"
#include "weft/runtime/peers/peers.hpp"

namespace weft::detail {

std::vector<int> partners_of(const Plan& plan, const KernelTask& task) {
  const auto has_symbol = [](const Reduction& reduction) { return reduction.symbol.has_value(); };
  if (!task.split || task.split->axes() == 0 || std::ranges::none_of(task.function.body().reductions, has_symbol))
    return {};
  const Shares shares(plan);
  return shares.in_line_with(shares.own(), task.split->axes());
}

bool shares_reduction(const KernelTask& task) {
  const Body& body = task.function.body();
  return task.split && !task.is_idle && body.reduces_into_field && task.split->axes_across(body.ordered_axes) != 0;
}

bool runs_elsewhere(const Plan& plan, const KernelTask& task, std::span<const Scalar> symbols) {
  if (!task.split || !task.split->chosen_place) return task.is_idle;
  const Body& body = task.function.body();
  const Place& place = body.places[*task.split->chosen_place];
  const Field& field = body.fields[place.field].field;
  Invocation invocation = planned_invocation(task);
  std::ranges::copy(symbols, invocation.scalars.begin());
  std::vector<NodeId> roots;
  roots.reserve(field.rank());
  for (int k = 0; k < field.rank(); ++k) roots.push_back(place.subscripts[k].dynamic);
  Evaluator evaluator(body, invocation);
  evaluator.run(evaluation_order(body, roots));
  // An element that is far off lies with the outermost process, whose call refuses it.
  Index element;
  for (int k = 0; k < field.rank(); ++k)
    element.push_back(std::clamp(evaluator.index(place.subscripts[k]), -limits::coordinate, limits::coordinate));
  const Shares shares(plan);
  return shares.held(shares.own(), plan.number_of(field), box_of(element)).empty();
}

std::int64_t share_of_last_cache(const Grid& grid, std::int64_t bytes) {
  // Large processors have several, and tell the size of one.
  constexpr std::int64_t least_share = 3 << 19;
  return std::max(bytes / peers_of(grid).local_count(), std::min(bytes, least_share));
}

}  // namespace weft::detail
