#include "weft/plan/ranks/traffic.hpp"

#include "weft/ir/program/decomposition.hpp"

namespace weft::detail {

std::int64_t patch_bytes(const Plan& plan, const Patch& patch) {
  return (patch.cells.cells() * size_of(plan.fields[patch.field].dtype) + 7) / 8 * 8;
}

Traffic traffic_of(const Plan& plan, const Exchange& exchange) {
  Traffic traffic;
  for (const auto& [peer, moves] : exchange.sends) {
    if (peer == plan.grid.sharing()->process) continue;
    ++traffic.messages;
    traffic.bytes += message_bytes(plan, exchange, moves);
  }
  return traffic;
}

Traffic traffic_of(const Plan& plan, const Block& block) {
  Traffic total;
  for_each_task<RankTask>(block, [&](const RankTask& task) {
    if (task.kind != RankTask::Kind::send) return;
    const Traffic traffic = traffic_of(plan, *task.exchange);
    total = {total.messages + traffic.messages, total.bytes + traffic.bytes};
  });
  return total;
}

std::int64_t message_bytes(const Plan& plan, const Exchange& exchange, std::span<const Move> moves) {
  std::int64_t bytes = 0;
  for (const Move& move : moves) bytes += patch_bytes(plan, move.to);
  return exchange.only_changes ? 2 * bytes : bytes;
}

}  // namespace weft::detail
