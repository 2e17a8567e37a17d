#include "weft/dsl/adjoint/flat_body.hpp"

#include <algorithm>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/lower/linear_form.hpp"

namespace weft::detail::adjoint {
namespace {

class Flattening {
 public:
  Flattening(const Plan& plan, const KernelTask& task)
      : plan_(plan), task_(task), old_(task.function.body()), new_ids_(old_.nodes.size(), no_node) {}

  Body run() {
    const bool is_sliced = task_.frame && !task_.dense;
    std::vector<NodeId> roots = effect_roots(old_);
    for (const Subscript& coordinate : old_.cell) roots.push_back(coordinate.dynamic);
    for (const AxisRange& range : is_sliced ? old_.ranges : std::vector<AxisRange>())
      roots.insert(roots.end(), {range.start, range.stop});
    copy(evaluation_order(old_, roots), 1);
    for (const Subscript& coordinate : old_.cell) body_.cell.push_back(copied(coordinate));

    const NodeId in_slice = is_sliced ? slice_condition() : no_node;
    const auto term = [&](Combine combine, NodeId old) {
      const NodeId value = new_ids_[old];
      if (in_slice == no_node) return value;
      return builder_.select(in_slice, value, builder_.constant(identity_of(combine, builder_.type_of(value))));
    };
    for (Store store : old_.stores) {
      store.place = copied(old_.places[store.place]);
      store.value = store.combine ? term(*store.combine, store.value) : new_ids_[store.value];
      if (!store.combine) store.condition = builder_.both(in_slice, new_id(store.condition));
      body_.stores.push_back(store);
    }
    for (Reduction reduction : old_.reductions) {
      reduction.value = term(reduction.combine, reduction.value);
      body_.reductions.push_back(reduction);
    }
    return body_;
  }

 private:
  /// Of one loop, and of loops within each other.
  static constexpr std::int64_t most_passes = 64;
  static constexpr std::int64_t most_nested_passes = 1024;

  [[nodiscard]] NodeId new_id(NodeId old) const { return old == no_node ? no_node : new_ids_[old]; }

  NodeId slice_condition() {
    NodeId inside = no_node;
    for (int axis = old_.rank; axis-- > 0;) {
      const AxisRange& range = old_.ranges[axis];
      const NodeId coordinate = builder_.coord(axis);
      const NodeId start = new_ids_[range.start];
      const NodeId stop = new_ids_[range.stop];
      // The task's box lies within the bounds that are numbers.
      if (!builder_.constant_value(start)) inside = builder_.both(inside, builder_.apply(Op::ge, coordinate, start));
      if (!builder_.constant_value(stop)) inside = builder_.both(inside, builder_.apply(Op::lt, coordinate, stop));
      if (range.step == 1) continue;
      const NodeId phase =
          builder_.apply(Op::floor_mod, builder_.apply(Op::sub, coordinate, start), builder_.integer(range.step));
      inside = builder_.both(inside, builder_.apply(Op::eq, phase, builder_.integer(0)));
    }
    return inside;
  }

  Subscript copied(const Subscript& old) {
    Subscript subscript = old.dynamic == no_node ? Subscript{} : linear_form(builder_, new_ids_[old.dynamic]);
    subscript.offset += old.offset;
    for (int axis = 0; axis < limits::axes; ++axis) subscript.scale[axis] += old.scale[axis];
    return subscript;
  }

  int copied(Place place) {
    for (Subscript& subscript : place.subscripts) subscript = copied(subscript);
    return builder_.place(std::move(place));
  }

  NodeId copied_input(int position) {
    const Input& input = old_.inputs[position];
    const auto bound = [&](const Box& box, int face) {
      return builder_.integer((face % 2 == 0 ? box.lower : box.upper)[face / 2]);
    };
    if (input.kind == Input::Kind::frame_lower || input.kind == Input::Kind::frame_upper)
      return bound(task_.frame.value_or(task_.box), 2 * input.axis + (input.kind == Input::Kind::frame_upper ? 1 : 0));
    if (input.kind == Input::Kind::array_lower || input.kind == Input::Kind::array_upper) {
      return bound(extent_of(plan_.fields[plan_.number_of(old_.fields[input.field].field)]),
                   2 * input.axis + (input.kind == Input::Kind::array_upper ? 1 : 0));
    }
    // The forward run has checked that the indices stay within their windows.
    for (const IndexWindow& window : task_.windows) {
      for (int face = 0; face < std::ssize(window.bounds); ++face) {
        if (input.symbol->same_as(window.bounds[face])) return bound(extent_of(plan_.fields[window.field]), face);
      }
    }
    return builder_.input(position);
  }

  NodeId copied_loop(NodeId id, std::int64_t passes) {
    const auto [index, value, unused] = old_[id].operands;
    const auto combine = static_cast<Combine>(old_[id].payload);
    const NodeId begin = new_ids_[old_[index].operands[0]];
    const NodeId end = new_ids_[old_[index].operands[1]];
    const std::vector<NodeId> inside = loop_body(old_, id);
    const std::optional<Scalar> first = builder_.constant_value(begin);
    const std::optional<Scalar> last = builder_.constant_value(end);
    const std::int64_t count = first && last ? last->as<std::int64_t>() - first->as<std::int64_t>() : most_passes + 1;
    if (count > most_passes || passes * count > most_nested_passes) {
      const NodeId running = new_ids_[index] = builder_.bound_index(old_[index].index(), begin, end);
      copy(inside, passes);
      return builder_.reduce(combine, running, new_ids_[value]);
    }
    NodeId result = builder_.constant(identity_of(combine, old_[id].type));
    for (std::int64_t pass = 0; pass < count; ++pass) {
      new_ids_[index] = builder_.integer(first->as<std::int64_t>() + pass);
      copy(inside, passes * count);
      result = builder_.apply(op_of(combine), result, new_ids_[value]);
    }
    return result;
  }

  /// The loops around these nodes have been written out into that many `passes`.
  void copy(const std::vector<NodeId>& order, std::int64_t passes) {
    for (const NodeId id : order) {
      Node node = old_[id];
      if (node.op == Op::load) {
        new_ids_[id] = builder_.load(copied(old_.places[node.index()]));
      } else if (node.op == Op::input) {
        new_ids_[id] = copied_input(node.index());
      } else if (node.op == Op::reduce) {
        new_ids_[id] = copied_loop(id, passes);
      } else {
        for (NodeId& operand : node.operands) operand = new_id(operand);
        new_ids_[id] = copied_operation(node);
      }
    }
  }

  /// A pass that is written out may look beyond a table for a value that it then discards.
  NodeId copied_operation(Node node) {
    if (const auto index = node.op == Op::lookup ? builder_.constant_value(node.operands[0]) : std::nullopt) {
      const std::int64_t last = std::ssize(old_.tables[node.index()].values) - 1;
      node.operands[0] = builder_.integer(std::clamp<std::int64_t>(index->as<std::int64_t>(), 0, last));
    }
    return builder_.rebuild(node);
  }

  const Plan& plan_;
  const KernelTask& task_;
  const Body& old_;
  std::vector<NodeId> new_ids_;
  Body body_{.rank = old_.rank,
             .ranges = std::vector<AxisRange>(old_.rank),
             .fields = old_.fields,
             .inputs = old_.inputs,
             .tables = old_.tables,
             .index_list = old_.index_list};
  BodyBuilder builder_{body_};
};

}  // namespace

Body flat_body(const Plan& plan, const KernelTask& task) { return Flattening(plan, task).run(); }

Box extent_of(const FieldPlan& field) { return grown(field.interior, field.ghost); }

}  // namespace weft::detail::adjoint
