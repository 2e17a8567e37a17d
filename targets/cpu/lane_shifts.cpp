#include "weft/targets/cpu/lane_shifts.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <tuple>
#include <utility>

#include "weft/ir/cost/operation_cost.hpp"
#include "weft/targets/cpu/interleave_chains.hpp"

namespace weft::detail {
namespace {

/// A shift takes one or two shuffles, and its leader a register for the whole row.
constexpr int least_saved_by_shift = 6;

/// Nodes of one formula have the same values, in cells that lie as far apart as their shifts.
struct ShiftedFormula {
  NodeId formula = no_node;             ///< the first node that has it
  std::optional<std::int64_t> shift{};  ///< unset for a value that is the same in the whole row

  friend auto operator<=>(const ShiftedFormula&, const ShiftedFormula&) = default;
};

class LaneShiftSearch {
 public:
  LaneShiftSearch(const Body& body, std::span<const NodeId> order, int axis)
      : body_(body), axis_(axis), formulas_(body.nodes.size()), heights_(body.nodes.size()), uses_(body.nodes.size()) {
    for (const NodeId id : effect_roots(body)) ++uses_[id];
    for (const NodeId id : order) {
      for_each_input(body, id, [&](NodeId input) {
        ++uses_[input];
        heights_[id] = std::max(heights_[id], heights_[input] + 1);
      });
      if (!changes_in_row(id)) continue;
      formulas_[id] = body[id].op == Op::load ? of_load(id) : of_operation(id);
      if (formulas_[id].formula != id) repeats_[{heights_[id], formulas_[id].formula}].push_back(id);
    }
  }

  /// From the results down, so that all users of a node are settled before it.
  LaneShifts run(int lanes) {
    LaneShifts shifts;
    for (auto& [key, nodes] : std::views::reverse(repeats_)) {
      nodes.push_back(key.second);
      std::erase_if(nodes, [&](NodeId id) { return uses_[id] == 0 || !is_float(body_[id].type); });
      std::ranges::sort(nodes, std::greater(), [&](NodeId id) { return shift_of(id); });
      for (NodeId leader = no_node; const NodeId id : nodes) {
        const std::int64_t distance = leader == no_node ? 0 : shift_of(leader) - shift_of(id);
        if (distance == 0 || distance > lanes) {
          leader = id;
        } else if (release_inputs(id)) {
          shifts[id] = {leader, static_cast<int>(distance)};
          ++uses_[leader];
        }
      }
    }
    return shifts;
  }

 private:
  [[nodiscard]] bool changes_in_row(NodeId id) const {
    return (body_.varies(id) & (with_axis(axis_) | with_written)) != 0;
  }

  [[nodiscard]] std::int64_t shift_of(NodeId id) const { return formulas_[id].shift.value_or(0); }

  ShiftedFormula of_load(NodeId id) {
    Place place = body_.places[body_[id].payload];
    const auto moves = [&](const Subscript& subscript) { return (body_.varies(subscript) & with_axis(axis_)) != 0; };
    if ((body_.varies(id) & with_written) != 0 || std::ranges::count_if(place.subscripts, moves) != 1) return {id, 0};
    Subscript& along = *std::ranges::find_if(place.subscripts, moves);
    if (along.scale[axis_] != 1 || changes_in_row(along.dynamic)) return {id, 0};
    const std::int64_t shift = std::exchange(along.offset, 0);
    return {loads_.try_emplace(std::move(place), id).first->second, shift};
  }

  ShiftedFormula of_operation(NodeId id) {
    const Node& node = body_[id];
    std::array<ShiftedFormula, 3> operands{};
    std::optional<std::int64_t> shift;
    for (std::size_t k = 0; k < operands.size(); ++k) {
      const NodeId operand = node.operands[k];
      operands[k].formula = operand;
      if (!changes_in_row(operand)) continue;
      shift = shift.value_or(shift_of(operand));
      operands[k] = {formulas_[operand].formula, shift_of(operand) - *shift};
    }
    return {operations_.try_emplace({node.op, node.type, node.payload, operands}, id).first->second, shift.value_or(0)};
  }

  /// Takes the node's uses away from what it is computed from, if enough work dies with them.
  bool release_inputs(NodeId root) {
    std::vector<NodeId> dead{root};
    int saved = 0;
    for (std::size_t next = 0; next < dead.size(); ++next) {
      saved += operation_cost(body_[dead[next]].op).cpu_time;
      for_each_input(body_, dead[next], [&](NodeId input) {
        if (--uses_[input] == 0 && changes_in_row(input)) dead.push_back(input);
      });
    }
    if (saved >= least_saved_by_shift) return true;
    for (const NodeId id : dead) for_each_input(body_, id, [&](NodeId input) { ++uses_[input]; });
    return false;
  }

  const Body& body_;
  int axis_;
  std::vector<ShiftedFormula> formulas_;
  std::vector<int> heights_;
  std::vector<int> uses_;
  std::map<Place, NodeId> loads_;
  std::map<std::tuple<Op, DType, std::uint64_t, std::array<ShiftedFormula, 3>>, NodeId> operations_;
  std::map<std::pair<int, NodeId>, std::vector<NodeId>> repeats_;  // by height and formula, without its first node
};

/// The needed nodes of `order`, each as early as it stood, or right before the first that now needs it.
std::vector<NodeId> needed_in_order(const Body& body, std::span<const NodeId> order) {
  std::vector<bool> is_needed(body.nodes.size());
  for (std::vector<NodeId> pending = effect_roots(body); !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (is_needed[id]) continue;
    is_needed[id] = true;
    for_each_input(body, id, [&](NodeId input) { pending.push_back(input); });
  }
  std::vector<bool> is_waiting(body.nodes.size());
  for (const NodeId id : order) is_waiting[id] = is_needed[id];
  std::vector<NodeId> result;
  for (std::vector<NodeId> pending(order.rbegin(), order.rend()); !pending.empty();) {
    const NodeId id = pending.back();
    const std::size_t count = pending.size();
    for_each_input(body, id, [&](NodeId input) {
      if (is_waiting[id] && is_waiting[input]) pending.push_back(input);
    });
    if (pending.size() > count) continue;
    pending.pop_back();
    if (is_waiting[id]) result.push_back(id);
    is_waiting[id] = false;
  }
  return result;
}

}  // namespace

LaneShifts find_lane_shifts(const Body& body, std::span<const NodeId> order, int axis, int lanes) {
  // A loop also uses what its body does, which is not among its inputs.
  const bool has_loop = std::ranges::any_of(order, [&](NodeId id) { return body[id].op == Op::reduce; });
  if (has_loop || body.ranges[axis].step != 1) return {};
  return LaneShiftSearch(body, order, axis).run(lanes);
}

std::vector<NodeId> order_with_shifts(const Body& body, std::span<const NodeId> order, const LaneShifts& shifts,
                                      int bytes) {
  // For the order alone, a shift is any cheap operation on its leader.
  Body rewired = body;
  for (const auto& [id, shift] : shifts)
    rewired.nodes[id] = {Op::neg, body[id].type, body[id].varies, {shift.leader, no_node, no_node}};
  return interleave_chains(rewired, needed_in_order(rewired, order), bytes);
}

}  // namespace weft::detail
