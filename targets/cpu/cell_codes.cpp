#include "weft/targets/cpu/cell_codes.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "weft/targets/cpu/interleave_chains.hpp"

namespace weft::detail {
namespace {

/// Adds to the order of a cell's nodes those that gather its stored values for their check. Each follows its operands
/// at once, so that no value must outlast its store.
std::vector<NodeId> with_watching_nodes(const Body& body, std::span<const NodeId> order) {
  std::map<NodeId, std::size_t> positions;
  std::multimap<std::size_t, NodeId> by_position;
  for (const NodeId id : order) by_position.emplace(positions[id] = by_position.size(), id);
  for (const NodeId id :
       evaluation_order(body, body.watched_stores.empty() ? std::vector<NodeId>{} : check_roots(body))) {
    if (positions.contains(id) || !is_float(body[id].type) || info(body[id].op).kind == OpKind::special) continue;
    std::optional<std::size_t> last;
    bool is_ready = true;
    for_each_input(body, id, [&](NodeId input) {
      if (positions.contains(input)) last = std::max(last, std::optional(positions.at(input)));
      is_ready = is_ready && (positions.contains(input) || body[input].varies == 0);
    });
    if (is_ready && last) by_position.emplace(positions[id] = *last, id);
  }
  const auto nodes = std::views::values(by_position);
  return {nodes.begin(), nodes.end()};
}

/// A store follows its value at once, which frees a register, but never comes before a load from its own
/// component.
void place_stores(const Body& body, CellCode& code) {
  // For each node, how many of the cell's are emitted up to and with it.
  std::vector<int> counts(body.nodes.size());
  std::vector<int> last_of_field(body.fields.size());
  std::map<std::pair<int, std::optional<Index>>, int> last_of_component;
  const auto last_read = [&](const Place& place) {
    const std::optional<Index> component = fixed_component(body, place);
    if (!component) return last_of_field[place.field];
    return std::max(last_of_component[{place.field, component}], last_of_component[{place.field, std::nullopt}]);
  };
  int count = 0;
  int last_loop = 0;
  for (const NodeId id : code.order) {
    counts[id] = ++count;
    if (body[id].op == Op::load) {
      const Place& place = body.places[body[id].payload];
      last_of_field[place.field] = last_of_component[{place.field, fixed_component(body, place)}] = count;
    }
    if (body[id].op == Op::reduce && (body[id].varies & with_written) != 0) last_loop = count;
  }
  // A check runs a loop again, and must find what that found.
  if (last_loop > 0 && !body.checks.empty()) last_loop = count;
  for (const Store& store : body.stores) {
    const Place& place = body.places[store.place];
    int ready = std::max({counts[store.value], last_read(place), last_loop});
    if (store.condition != no_node) ready = std::max(ready, counts[store.condition]);
    for_each_input(place, [&](NodeId id) { ready = std::max(ready, counts[id]); });
    code.stores_after.emplace(ready, &store);
  }
}

CellCode cell_code_in(const Body& body, const std::vector<NodeId>& order) {
  CellCode code{with_watching_nodes(body, order)};
  place_stores(body, code);
  return code;
}

}  // namespace

CellCodes cell_codes(const Body& body, const Variant& variant, const std::vector<NodeId>& order) {
  if (variant.lanes == 1) return {cell_code_in(body, order)};
  const int bytes = vector_bytes(variant.instruction_set);
  CellCodes codes{cell_code_in(body, interleave_chains(body, order, bytes))};
  if (variant.march_axis != no_axis || !body.row_checks.empty()) return codes;
  codes.phases = split_into_phases(body, codes.plain.order, variant.rows);
  // With shifts a row starts with the masked code, whose stores must not share a cache line with streamed ones.
  const bool streams_parts = bytes < cache_line && variant.streams();
  if (!codes.phases.empty() || streams_parts) return codes;
  LaneShifts shifts = find_lane_shifts(body, order, variant.lane_axis, variant.lanes);
  if (shifts.empty()) return codes;
  codes.shifting = cell_code_in(body, order_with_shifts(body, order, shifts, bytes));
  codes.shifting.shifts = std::move(shifts);
  return codes;
}

}  // namespace weft::detail
