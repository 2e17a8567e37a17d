#include "weft/targets/cpu/interleave_chains.hpp"

#include <algorithm>
#include <limits>
#include <list>

#include "weft/ir/cost/operation_cost.hpp"

namespace weft::detail {
namespace {

// Time counts in issues, of which a cycle has two. The latencies are those of Intel's servers, which are the longest.
constexpr int usual_latency = 8;
constexpr int latency_beyond_divider = 14;
constexpr int bytes_divided_in_an_issue = 2;

/// A core hides so short a wait itself.
constexpr int hidden_wait = 8;

/// How many nodes ahead work is looked for. Further gains nothing, and nor does a bound on the live values.
constexpr int window = 400;

/// Many stores with few nodes for each, as in a lattice Boltzmann cell, overlap by themselves and have no registers to
/// spare.
constexpr std::size_t many_stores = 9;
constexpr std::size_t short_chain = 32;

constexpr int never = std::numeric_limits<int>::max();

/// A list scheduler: it takes the first node that can start in time, or else the one that can start soonest.
class Interleaver {
 public:
  Interleaver(const Body& body, std::span<const NodeId> order, int bytes)
      : body_(body),
        order_(order),
        divider_time_(bytes / bytes_divided_in_an_issue),
        ready_(body.nodes.size()),
        is_deferred_(body.nodes.size()) {
    for (const NodeId id : order) {
      // A load that waits for nothing is no filler, and comes just before its first use.
      is_deferred_[id] = body[id].op == Op::load && start_of(id) == 0;
      ready_[id] = is_deferred_[id] ? 1 : never;  // not 0, so that a load at this one's value is not deferred too
      if (!is_deferred_[id]) waiting_.push_back({id, static_cast<int>(waiting_.size())});
    }
  }

  std::vector<NodeId> run() {
    while (!waiting_.empty()) {
      const auto next = choose();
      issue(next->id);
      waiting_.erase(next);
    }
    for (const NodeId id : order_) take_if_deferred(id);
    return std::move(result_);
  }

 private:
  struct Waiting {
    NodeId id;
    int position;
  };

  [[nodiscard]] bool divides(NodeId id) const {
    const OperationCost cost = operation_cost(body_[id].op);
    return cost.cpu_issue < cost.cpu_time;
  }

  [[nodiscard]] int start_of(NodeId id) const {
    int start = divides(id) ? divider_free_ : 0;
    for_each_input(body_, id, [&](NodeId input) { start = std::max(start, ready_[input]); });
    return start;
  }

  std::list<Waiting>::iterator choose() {
    auto best = waiting_.begin();
    int soonest = never;
    const int end = best->position + window;
    for (auto one = best; one != waiting_.end() && one->position < end && soonest > now_ + hidden_wait; ++one) {
      if (const int start = start_of(one->id); start < soonest) {
        best = one;
        soonest = start;
      }
    }
    return best;
  }

  void take_if_deferred(NodeId id) {
    if (is_deferred_[id]) result_.push_back(id);
    is_deferred_[id] = false;
  }

  void issue(NodeId id) {
    for_each_input(body_, id, [&](NodeId input) { take_if_deferred(input); });
    result_.push_back(id);
    const int start = std::max(start_of(id), now_);
    now_ = std::max(now_, start - hidden_wait) + 1;
    if (divides(id)) divider_free_ = start + divider_time_;
    ready_[id] = divides(id) ? divider_free_ + latency_beyond_divider : start + usual_latency;
  }

  const Body& body_;
  std::span<const NodeId> order_;
  int divider_time_;
  std::vector<int> ready_;  // by node: when its value is there
  std::vector<bool> is_deferred_;
  std::list<Waiting> waiting_;
  std::vector<NodeId> result_;
  int now_ = 0;
  int divider_free_ = 0;
};

}  // namespace

std::vector<NodeId> interleave_chains(const Body& body, std::span<const NodeId> order, int bytes) {
  // A loop also uses what its body does, which is not among its inputs.
  const bool has_loop = std::ranges::any_of(order, [&](NodeId id) { return body[id].op == Op::reduce; });
  const bool is_broad = body.stores.size() >= many_stores && order.size() < short_chain * body.stores.size();
  if (has_loop || is_broad) return {order.begin(), order.end()};
  return Interleaver(body, order, bytes).run();
}

}  // namespace weft::detail
