// Gains flow along needs to pay for losses. What a gain that is left over can still reach is worth choosing.
#include "weft/plan/optimize/best_closure.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace weft::detail {
namespace {

class ClosureFlow {
 public:
  explicit ClosureFlow(const std::vector<ClosureItem>& items) : leaving_(items.size()), chosen_(items.size()) {
    for (int item = 0; item < std::ssize(items); ++item) {
      balance_.push_back(items[item].weight);
      for (const int needed : items[item].needs) {
        add_edge(item, {needed, std::numeric_limits<std::int64_t>::max()});
        add_edge(needed, {item, 0});
      }
    }
  }

  std::vector<bool> run() {
    for (int item = 0; item < std::ssize(balance_); ++item) {
      while (balance_[item] > 0 && !chosen_[item]) spend(item);
    }
    return chosen_;
  }

 private:
  /// Edges come in pairs, so `edge ^ 1` leads back.
  struct Edge {
    int to;
    std::int64_t room;
  };

  void add_edge(int from, Edge edge) {
    leaving_[from].push_back(edges_.size());
    edges_.push_back(edge);
  }

  /// Pays for the nearest loss, or else chooses all that it reaches.
  void spend(int source) {
    std::map<int, std::size_t> arrivals{{source, 0}};
    std::vector reached{source};
    for (std::size_t next = 0; next < reached.size(); ++next) {
      const int item = reached[next];
      if (balance_[item] < 0) {
        pay(source, item, arrivals);
        return;
      }
      for (const std::size_t edge : leaving_[item]) {
        const auto [to, room] = edges_[edge];
        if (room > 0 && !chosen_[to] && arrivals.emplace(to, edge).second) reached.push_back(to);
      }
    }
    for (const int item : reached) chosen_[item] = true;
  }

  void pay(int source, int sink, const std::map<int, std::size_t>& arrivals) {
    std::vector<std::size_t> path;
    for (int item = sink; item != source; item = edges_[path.back() ^ 1].to) path.push_back(arrivals.at(item));
    std::int64_t amount = std::min(balance_[source], -balance_[sink]);
    for (const std::size_t edge : path) amount = std::min(amount, edges_[edge].room);
    for (const std::size_t edge : path) {
      edges_[edge].room -= amount;
      edges_[edge ^ 1].room += amount;
    }
    balance_[source] -= amount;
    balance_[sink] += amount;
  }

  std::vector<std::int64_t> balance_;
  std::vector<Edge> edges_;
  std::vector<std::vector<std::size_t>> leaving_;
  std::vector<bool> chosen_;
};

}  // namespace

std::vector<bool> best_closure(const std::vector<ClosureItem>& items) { return ClosureFlow(items).run(); }

}  // namespace weft::detail
