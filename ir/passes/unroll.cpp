#include "weft/ir/passes/unroll.hpp"

#include <algorithm>

#include "weft/ir/kernel/body_builder.hpp"

namespace weft::detail {
namespace {

/// Copies the effects of one cell after another into the same arena, where equal nodes meet.
class Unroller {
 public:
  Unroller(const Body& source, Body& target, int axis)
      : source_(source),
        builder_(target),
        axis_(axis),
        live_(reachable(source, effect_and_check_roots(source))),
        copies_(source.nodes.size(), no_node) {}

  void add_cell(std::int64_t distance) {
    distance_ = distance;
    for (const NodeId id : live_) copies_[id] = copy_node(id);
    for (const Store& store : source_.stores) add_store(store);
    Body& target = builder_.body();
    for (const auto& [possible, strays, report, address] : source_.checks)
      target.checks.push_back({copies_[possible], copies_[strays], copies_[report], copies_[address]});
    for (std::size_t i = 0; i < source_.reductions.size(); ++i) {
      Reduction& joined = target.reductions[i];
      for (const NodeId term : source_.reductions[i].terms()) add_term(joined, copies_[term]);
    }
  }

  NodeId copy_unmoved(NodeId root) {
    distance_ = 0;
    for (const NodeId id : reachable(source_, std::array{root})) copies_[id] = copy_node(id);
    return copies_[root];
  }

 private:
  [[nodiscard]] NodeId copy_of(NodeId id) const { return id == no_node ? no_node : copies_[id]; }

  int copy_place(int id) {
    Place place = source_.places[id];
    for (Subscript& subscript : place.subscripts) {
      subscript.offset += subscript.scale[axis_] * distance_;
      subscript.dynamic = copy_of(subscript.dynamic);
    }
    return builder_.place(std::move(place));
  }

  NodeId copy_load(int place) {
    const auto earlier = stored_.find(place);
    if (earlier == stored_.end()) return builder_.load(place);
    const Store& store = builder_.body().stores[earlier->second];
    return store.condition == no_node ? store.value
                                      : builder_.select(store.condition, store.value, builder_.load(place));
  }

  NodeId copy_node(NodeId id) {
    Node node = source_[id];
    for (NodeId& operand : node.operands) operand = copy_of(operand);
    NodeId copy = node.op == Op::load ? copy_load(copy_place(node.index())) : builder_.rebuild(node);
    if (node.op == Op::coord && node.index() == axis_)
      copy = builder_.apply(Op::add, copy, builder_.integer(distance_));
    if (const auto tags = source_.tags.find(id); tags != source_.tags.end()) {
      builder_.body().tags[copy].insert(tags->second.begin(), tags->second.end());
    }
    return copy;
  }

  void add_term(Reduction& reduction, NodeId term) {
    if (reduction.value == no_node) {
      reduction.value = term;
    } else if (reduction.combine == Combine::binned_sum) {
      reduction.further_terms.push_back(term);
    } else {
      reduction.value = builder_.apply(op_of(reduction.combine), reduction.value, term);
    }
  }

  void add_store(Store store) {
    std::vector<Store>& stores = builder_.body().stores;
    store.place = copy_place(store.place);
    store.value = copy_of(store.value);
    store.condition = copy_of(store.condition);
    if (source_.is_ordered(axis_) && !store.atomic_add && !store.into_bins) {
      const auto [entry, is_new] = stored_.try_emplace(store.place, stores.size());
      if (!is_new) {
        builder_.overwrite(stores[entry->second], store);
        return;
      }
    }
    stores.push_back(std::move(store));
  }

  const Body& source_;
  BodyBuilder builder_;
  int axis_;
  std::int64_t distance_ = 0;
  std::vector<NodeId> live_;
  std::vector<NodeId> copies_;
  std::map<int, std::size_t> stored_;  ///< along an ordered axis: the group's store to each place
};

}  // namespace

bool can_unroll(const Body& body, int axis) {
  for (int other = 0; other < body.rank; ++other) {
    if (other == axis ? body.range_varies(axis) != 0 : (body.range_varies(other) & with_axis(axis)) != 0) return false;
  }
  if (!body.is_ordered(axis)) return true;
  // Cells of a group must follow each other directly, and what one stores must be told from what the next reads.
  return (body.ordered_axes & (with_axis(axis) - 1)) == 0 && has_only_fixed_writes(body);
}

Body interleave(const Body& body, int axis, int factor, std::int64_t spacing) {
  Body result{.rank = body.rank,
              .ranges = body.ranges,
              .ordered_axes = body.ordered_axes,
              .backward = body.backward,
              .fields = body.fields,
              .inputs = body.inputs,
              .tables = body.tables,
              .reductions = body.reductions,
              .index_list = body.index_list};
  for (Reduction& reduction : result.reductions) {
    reduction.value = no_node;
    reduction.further_terms.clear();
  }
  if (!body.index_list) result.cell = body.cell;

  Unroller unroller(body, result, axis);
  for (AxisRange& range : result.ranges) {
    range.start = unroller.copy_unmoved(range.start);
    range.stop = unroller.copy_unmoved(range.stop);
  }
  const bool backward = body.backward && body.is_ordered(axis);
  for (int cell = 0; cell < factor; ++cell) {
    unroller.add_cell((backward ? factor - 1 - cell : cell) * spacing * body.ranges[axis].step);
  }
  return result;
}

Body unroll(const Body& body, int axis, int factor) {
  Body result = interleave(body, axis, factor, 1);
  result.ranges[axis].step *= factor;
  return result;
}

}  // namespace weft::detail
