#include "weft/ir/lower/used_strays.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// Sorted.
using Strays = std::vector<Stray>;

/// Longer lists are joined by subject, so that a long sum of gathers takes linear time.
constexpr std::size_t most_separate_strays = 16;

class StrayFlow {
 public:
  StrayFlow(BodyBuilder& builder, const StraySources& sources)
      : builder_(builder), body_(builder.body()), sources_(sources), strays_(body_.nodes.size()) {}

  Strays run() {
    std::vector<NodeId> bounds;
    for (const AxisRange& range : body_.ranges) bounds.insert(bounds.end(), {range.start, range.stop});
    std::vector<NodeId> roots = effect_roots(body_);
    roots.insert(roots.end(), bounds.begin(), bounds.end());
    for (const NodeId id : reachable(body_, roots)) {
      strays_[id] = of_node(id);
      if (const auto own = sources_.nodes.find(id); own != sources_.nodes.end()) add(strays_[id], {own->second});
    }
    Strays used;
    for (const NodeId bound : bounds) add(used, of(bound));
    for (const Reduction& reduction : body_.reductions) add(used, of(reduction.value));
    for (const Store& store : body_.stores) {
      Strays stored = of_place(store.place);
      add(stored, of(store.value));
      add(used, of(store.condition));
      add(used, only_if(unless_spoilt(store.condition), without(stored, of(store.condition))));
    }
    return used;
  }

 private:
  [[nodiscard]] Strays of(NodeId id) const { return id == no_node ? Strays{} : strays_[id]; }

  static Strays without(const Strays& all, const Strays& some) {
    Strays rest;
    std::ranges::set_difference(all, some, std::back_inserter(rest));
    return rest;
  }

  void add(Strays& strays, const Strays& more) {
    if (more.empty()) return;
    Strays all;
    std::ranges::set_union(strays, more, std::back_inserter(all));
    const auto is_implied = [&](const Stray& stray) {
      return stray.happens != stray.origin && std::ranges::any_of(all, [&](const Stray& other) {
               return other.subject == stray.subject && other.happens == stray.origin;
             });
    };
    strays.clear();
    std::ranges::remove_copy_if(all, std::back_inserter(strays), is_implied);
    if (strays.size() > most_separate_strays) strays = joined(strays);
  }

  Strays joined(const Strays& strays) {
    Strays result;
    for (const Stray& stray : strays) {
      if (result.empty() || result.back().subject != stray.subject ||
          result.back().known_at_call != stray.known_at_call) {
        result.push_back(stray);
      } else {
        result.back().origin = result.back().happens = builder_.either(result.back().happens, stray.happens);
      }
    }
    return result;
  }

  Strays only_if(NodeId condition, Strays strays) {
    if (condition == no_node) return strays;
    if (builder_.constant_value(condition)) return body_[condition].payload != 0 ? strays : Strays{};
    for (Stray& stray : strays) {
      stray.happens = builder_.both(condition, stray.happens);
      stray.known_at_call = false;
    }
    std::ranges::sort(strays);
    return strays;
  }

  /// The condition, or `no_node` if it fails only with an error.
  [[nodiscard]] NodeId unless_spoilt(NodeId condition) const {
    return sources_.range_tests.contains(condition) ? no_node : condition;
  }

  Strays of_place(int place) {
    Strays strays;
    if (const auto own = sources_.places.find(place); own != sources_.places.end())
      strays.assign(own->second.begin(), own->second.end());
    for_each_input(body_.places[place], [&](NodeId index) { add(strays, of(index)); });
    return strays;
  }

  Strays of_node(NodeId id) {
    const Node node = body_[id];
    const auto [a, b, c] = node.operands;
    if (node.op == Op::load) return of_place(node.index());
    if (node.op == Op::bound_index) return {};
    if (node.op == Op::reduce) return of_loop(a, b);
    if (node.op == Op::select) return of_choice(a, b, c);
    const bool is_and = node.op == Op::logical_and || node.op == Op::bit_and;
    if (node.type == boolean && (is_and || node.op == Op::logical_or || node.op == Op::bit_or)) {
      Strays strays = unless_decided(a, b, is_and);
      add(strays, unless_decided(b, a, is_and));
      return strays;
    }
    Strays strays = of(a);
    add(strays, of(b));
    add(strays, of(c));
    return strays;
  }

  Strays of_choice(NodeId condition, NodeId if_true, NodeId if_false) {
    const Strays only_true = without(of(if_true), of(if_false));
    const Strays only_false = without(of(if_false), of(if_true));
    Strays strays = without(of(if_true), only_true);
    add(strays, of(condition));
    add(strays, only_if(condition, only_true));
    if (!only_false.empty()) add(strays, only_if(builder_.apply(Op::logical_not, condition), only_false));
    return strays;
  }

  /// What spoils one side of `&&` or `||`, where the other does not decide the result by itself.
  Strays unless_decided(NodeId side, NodeId other, bool is_and) {
    const Strays own = without(of(side), of(other));
    if (own.empty() || (is_and && unless_spoilt(other) == no_node)) return of(side);
    NodeId is_open = is_and ? other : builder_.apply(Op::logical_not, other);
    for (const Stray& stray : of(other)) is_open = builder_.either(is_open, stray.happens);
    Strays strays = without(of(side), own);
    add(strays, only_if(is_open, own));
    return strays;
  }

  Strays of_loop(NodeId index, NodeId value) {
    const auto [begin, end, unused] = body_[index].operands;
    Strays strays = of(begin);
    add(strays, of(end));
    for (Stray stray : joined(of(value))) {
      if ((body_.varies(stray.happens) & with_bound_index(body_[index].index())) == 0) {
        add(strays, only_if(builder_.apply(Op::lt, begin, end), {stray}));
        continue;
      }
      stray.origin = stray.happens = builder_.reduce(Combine::any, index, stray.happens);
      add(strays, {stray});
    }
    return strays;
  }

  BodyBuilder& builder_;
  const Body& body_;
  const StraySources& sources_;
  std::vector<Strays> strays_;  // by node
};

}  // namespace

std::vector<Stray> used_strays(BodyBuilder& builder, const StraySources& sources) {
  return StrayFlow(builder, sources).run();
}

}  // namespace weft::detail
