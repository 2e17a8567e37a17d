#include "weft/ir/cost/kernel_cost.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/ir/cost/attribute_cost.hpp"
#include "weft/ir/formula/assignment_node.hpp"
#include "weft/ir/kernel/body.hpp"

namespace weft::detail {
namespace {

Assignment without_gathered_tags(const Assignment& assignment) {
  AssignmentNode node = assignment.node();
  for (const Tag& tag : node.gathered) node.tags.erase(tag);
  if (auto* group = std::get_if<Group>(&node.action)) {
    for (Assignment& member : group->members) member = without_gathered_tags(member);
  }
  return Assignment(std::move(node));
}

/// An fma would hand the tags of its product to the other term too, so the formulas are counted without them.
KernelFunction as_counted(const KernelFunction& function) {
  std::vector<Assignment> assignments;
  std::ranges::transform(function.assignments(), std::back_inserter(assignments), without_gathered_tags);
  CreateKernelConfig config = function.config();
  config.math = Math::Strict;
  return {std::move(assignments), std::move(config)};
}

int flops_of(Op op, DType type) {
  if (!is_float(type) || op == Op::neg || op == Op::abs || op == Op::copysign) return 0;
  if (op == Op::fma) return 2;
  const OpKind kind = info(op).kind;
  return kind == OpKind::arithmetic || kind == OpKind::exact || kind == OpKind::math ? 1 : 0;
}

class Attribution {
 public:
  Attribution(const Body& body, const std::string& kind, const std::optional<KernelSize>& size)
      : body_(body),
        size_(size),
        live_(reachable(body, effect_roots(body))),
        owners_(body.nodes.size()),
        passes_(body.nodes.size()),
        result_{CostReport(kind)} {}

  KernelCost run(const Coverage& results) {
    count_passes();
    for (const Store& store : body_.stores) cover(store, results);
    for (const Reduction& reduction : body_.reductions) cover(reduction, results);
    for (const NodeId id : std::views::reverse(live_)) cover(id);
    add_traffic();
    return std::move(result_);
  }

 private:
  /// The elements of one component of a field that a kernel reads, or writes.
  struct Traffic {
    std::map<Place, std::int64_t> streams;
    TagSet owners;
  };

  /// The tags of the report's kind, or the inherited ones if there are none.
  [[nodiscard]] TagSet nearest(const TagSet& own, const TagSet& inherited) const {
    TagSet found;
    for (const Tag& tag : own) {
      if (tag.kind == result_.report.kind()) found.insert(tag);
    }
    return found.empty() ? inherited : found;
  }

  [[nodiscard]] TagSet nearest(NodeId id, const TagSet& inherited) const {
    const auto tags = body_.tags.find(id);
    return tags == body_.tags.end() ? inherited : nearest(tags->second, inherited);
  }

  static TagSet covering(const Coverage& coverage, const void* identity) {
    const auto found = coverage.find(identity);
    return found == coverage.end() ? TagSet{} : found->second;
  }

  void hand_down(NodeId id, const TagSet& owners) {
    if (id != no_node) owners_[id].insert(owners.begin(), owners.end());
  }

  [[nodiscard]] std::int64_t length_of_loop(NodeId reduce) const {
    const Node& index = body_[body_[reduce].operands[0]];
    const Node& begin = body_[index.operands[0]];
    const Node& end = body_[index.operands[1]];
    if (begin.op != Op::constant || end.op != Op::constant) return 1;
    return std::max<std::int64_t>(end.constant().as<std::int64_t>() - begin.constant().as<std::int64_t>(), 0);
  }

  /// Outer loops stand after those within them.
  void count_passes() {
    for (const NodeId id : std::views::reverse(live_)) {
      if ((body_.varies(id) & with_any_bound_index) == 0) passes_[id] = 1;
      if (body_[id].op != Op::reduce) continue;
      for (const NodeId inner : loop_body(body_, id)) passes_[inner] += passes_[id] * length_of_loop(id);
    }
  }

  /// How many cells differ along these axes. What a single cell shares with a whole line of others is free.
  [[nodiscard]] std::int64_t cells_along(Varies axes) const {
    std::int64_t cells = 1;
    for (int axis = 0; axis < body_.rank; ++axis) {
      const bool differs = (axes & with_axis(axis)) != 0;
      const std::int64_t count = size_ ? size_->counts[axis] : 1;
      cells *= differs ? count : std::min<std::int64_t>(count, size_ ? 1 : 0);
    }
    return cells;
  }

  void cover(const Store& store, const Coverage& results) {
    const Place& place = body_.places[store.place];
    const Field& field = body_.fields[place.field].field;
    const TagSet inherited = covering(results, field.identity());
    const TagSet owners = nearest(store.tags, inherited);
    hand_down(store.value, owners);
    hand_down(store.condition, owners);
    for_each_input(place, [&](NodeId id) { hand_down(id, owners); });

    // A store is a part of making the value, unless it or its field has tags.
    const TagSet storers = nearest(store.tags, nearest(field.options().tags, nearest(store.value, inherited)));
    note_access(place, true, 1, storers);
    if (!store.atomic_add) return;
    note_access(place, false, 1, storers);
    result_.report.add(storers, {.flops = flops_of(Op::add, body_[store.value].type) * cells_along(with_any_axis)});
  }

  void cover(const Reduction& reduction, const Coverage& results) {
    const TagSet owners =
        nearest(reduction.tags, covering(results, reduction.symbol ? reduction.symbol->identity() : nullptr));
    hand_down(reduction.value, owners);
    const int flops = flops_of(op_of(reduction.combine), body_[reduction.value].type);
    result_.report.add(owners, {.flops = flops * cells_along(with_any_axis)});
  }

  void cover(NodeId id) {
    const Node& node = body_[id];
    const TagSet owners = nearest(id, std::exchange(owners_[id], {}));
    for_each_input(body_, id, [&](NodeId input) { hand_down(input, owners); });

    const std::int64_t flops = node.op == Op::reduce
                                   ? flops_of(op_of(static_cast<Combine>(node.payload)), node.type) * length_of_loop(id)
                                   : flops_of(node.op, node.type);
    const std::int64_t cells = cells_along((node.varies & with_any_axis) != 0 ? with_any_axis : 0);
    if (flops > 0 || body_.tags.contains(id)) result_.report.add(owners, {.flops = flops * passes_[id] * cells});

    if (node.op == Op::load) {
      const Place& place = body_.places[node.payload];
      note_access(place, false, passes_[id], owners);
      result_.inputs[body_.fields[place.field].field.identity()].insert(owners.begin(), owners.end());
    } else if (node.op == Op::input && body_.inputs[node.payload].symbol) {
      result_.inputs[body_.inputs[node.payload].symbol->identity()].insert(owners.begin(), owners.end());
    }
  }

  /// Whether the subscript passes through the elements that its neighbours at other offsets do.
  [[nodiscard]] bool sweeps(const Subscript& subscript) const {
    return std::ranges::any_of(std::views::iota(0, body_.rank), [&](int axis) {
      return subscript.scale[axis] != 0 && (!size_ || size_->counts[axis] > 1);
    });
  }

  void note_access(const Place& place, bool writes, std::int64_t passes, const TagSet& owners) {
    Place stream = place;
    bool moves_with_loops = false;
    for (Subscript& subscript : stream.subscripts) {
      if (sweeps(subscript)) subscript = {.scale = subscript.scale};
      moves_with_loops = moves_with_loops || (body_.varies(subscript) & with_any_bound_index) != 0;
    }
    Traffic& traffic = traffic_[{place.field, fixed_component(body_, place), writes}];
    traffic.streams[stream] = cells_along(body_.varies(place)) * (moves_with_loops ? passes : 1);
    traffic.owners.insert(owners.begin(), owners.end());
  }

  void add_traffic() {
    for (const auto& [key, traffic] : traffic_) {
      const auto& [position, component, writes] = key;
      const FieldUse& use = body_.fields[position];
      std::int64_t elements = 0;
      for (const auto& [stream, count] : traffic.streams) elements += count;
      if (size_) {
        const std::int64_t components = component ? 1 : use.field.options().components.product();
        elements = std::min(elements, size_->cells_of.at(use.field.identity()) * components);
      }
      result_.report.add(traffic.owners, {.bytes = elements * size_of(use.dtype)});
    }
  }

  const Body& body_;
  const std::optional<KernelSize>& size_;
  std::vector<NodeId> live_;
  std::vector<TagSet> owners_;        // handed down by each node's users
  std::vector<std::int64_t> passes_;  // how often a cell evaluates each node
  std::map<std::tuple<int, std::optional<Index>, bool>, Traffic> traffic_;
  KernelCost result_;
};

}  // namespace

KernelCost kernel_cost(const KernelFunction& function, const std::string& kind, const std::optional<KernelSize>& size,
                       const Coverage& results) {
  const KernelFunction counted = as_counted(function);
  return Attribution(counted.body(), kind, size).run(results);
}

}  // namespace weft::detail

weft::CostReport weft::attribute_cost(const KernelFunction& function, const std::string& kind) {
  return detail::kernel_cost(function, kind, std::nullopt, {}).report;
}
