#include "weft/dsl/lazy/graph/group_stages.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/storage_tags.hpp"

namespace weft::detail::graph {
namespace {

struct StageReads {
  std::map<int, std::optional<Index>> offsets{};  ///< by stage; unset if it reads at several
  bool has_others = false;                        ///< that are not at offsets from a stage's cell

  void add(int stage, const std::optional<Index>& offset) {
    std::optional<Index>& known = offsets.try_emplace(stage, offset).first->second;
    if (known != offset) known.reset();
  }
};

/// From an element of the node to the one that it reads of the operand.
std::optional<Index> step_to(const Graph& graph, const Vertex& node, std::size_t operand) {
  if (const auto* window = node.as<Window>()) return offset_of(*window, node.shape);
  if (node.as<Padded>() != nullptr && operand == 0) return opposite(node.as<Padded>()->shift);
  if (node.as<Apply>() == nullptr || graph[node.operands[operand]].shape != node.shape) return std::nullopt;
  return Index::filled(node.rank(), 0);
}

/// Nodes join only if they have one level, and every path from one of them leads to a higher. So no cycle arises.
class StageGrouping {
 public:
  StageGrouping(const Graph& graph, std::vector<Storage>& storage)
      : graph_(graph), storage_(storage), is_local_(graph.size()), levels_(graph.size()), leaders_(graph.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
    for (int id = 0; id < graph.size(); ++id) stages_.push_back({{id}});
  }

  /// The nodes of each one's stage.
  std::vector<std::vector<int>> run() {
    follow_reads([&](int id) { is_local_[id] = is_read_in_one_cell(id); });
    for (int id = 0; id < graph_.size(); ++id) {
      for (const int operand : graph_[id].operands) {
        const bool is_apart = storage_[operand] != Storage::none && !is_local_[operand];
        levels_[id] = std::max(levels_[id], levels_[operand] + (is_apart ? 1 : 0));
      }
    }
    follow_reads([&](int id) {
      if (is_local_[id] && is_read_in_one_cell(id) && join(readers_of({id}))) storage_[id] = Storage::none;
    });
    for (int id = 0; id < graph_.size(); ++id) {
      if (storage_[id] == Storage::weighed) join_readers_of(id);
    }
    std::vector<std::vector<int>> members;
    members.reserve(leaders_.size());
    for (const int leader : leaders_) members.push_back(stages_[leader].members);
    return members;
  }

 private:
  struct Stage {
    std::vector<int> members;
    std::size_t size = 0;
  };

  /// Goes from the last node to the first. `settle` may change the storage of one whose reads are known.
  void follow_reads(const auto& settle) {
    reads_.assign(graph_.size(), {});
    for (Stage& stage : stages_) stage.size = 0;
    for (const int id : graph_.roots()) reads_[id].has_others = true;
    for (int id = graph_.size() - 1; id >= 0; --id) {
      const Vertex& node = graph_[id];
      settle(id);
      const StageReads own =
          storage_[id] == Storage::none ? reads_[id] : StageReads{{{id, Index::filled(node.rank(), 0)}}};
      if (!own.offsets.empty()) stages_[leaders_[own.offsets.begin()->first]].size += formula_size(graph_, node);
      for (std::size_t operand = 0; operand < node.operands.size(); ++operand)
        hand_down(own, step_to(graph_, node, operand), reads_[node.operands[operand]]);
    }
  }

  void hand_down(const StageReads& own, const std::optional<Index>& step, StageReads& reads) const {
    reads.has_others = reads.has_others || own.has_others || !step;
    if (!step) return;
    for (auto [stage, offset] : own.offsets) {
      if (offset) std::ranges::transform(*offset, *step, offset->begin(), std::plus());
      reads.add(leaders_[stage], offset);
    }
  }

  [[nodiscard]] bool is_plain(int id) const {
    return graph_[id].as<Apply>() != nullptr && !graph_[id].tags.contains(tags::inlined);
  }

  [[nodiscard]] bool is_plain_temporary(int id) const { return storage_[id] == Storage::weighed && is_plain(id); }

  [[nodiscard]] bool is_read_in_one_cell(int id) const {
    const auto& [offsets, has_others] = reads_[id];
    if (!is_plain_temporary(id) || has_others || offsets.empty()) return false;
    const auto is_like_the_first = [&, first = *offsets.begin()](const auto& read) {
      return is_plain_temporary(read.first) && read.second && read.second == first.second &&
             graph_[read.first].shape == graph_[first.first].shape;
    };
    return std::ranges::all_of(offsets, is_like_the_first);
  }

  [[nodiscard]] std::set<int> readers_of(const std::vector<int>& ids) const {
    std::set<int> readers;
    for (const int id : ids) {
      for (const auto& [stage, offset] : reads_[id].offsets) readers.insert(leaders_[stage]);
    }
    return readers;
  }

  /// A temporary with borders is computed beyond its faces, and so would be all else in its stage.
  [[nodiscard]] std::vector<Border> rim_of(int id) const {
    return storage_[id] == Storage::weighed ? graph_[id].borders : std::vector<Border>();
  }

  bool join(const std::set<int>& leaders) {
    const int first = *leaders.begin();
    Stage joint;
    for (const int leader : leaders) {
      if (is_local_[leader] || levels_[leader] != levels_[first] || rim_of(leader) != rim_of(first)) return false;
      std::ranges::copy(stages_[leader].members, std::back_inserter(joint.members));
      joint.size += stages_[leader].size;
    }
    if (std::ssize(joint.members) > most_roots || joint.size > largest_formula) return false;
    std::ranges::sort(joint.members);
    for (const int member : joint.members) leaders_[member] = first;
    stages_[first] = std::move(joint);
    return true;
  }

  /// If the planner inlines a stage, these compute it once between them.
  void join_readers_of(int id) {
    if (leaders_[id] != id) return;
    std::map<std::tuple<int, Index, std::vector<Border>>, std::set<int>> alike;
    for (const int reader : readers_of(stages_[id].members)) {
      if (is_plain(reader)) alike[{levels_[reader], graph_[reader].shape, rim_of(reader)}].insert(reader);
    }
    for (const auto& [kind, readers] : alike) join(readers);
  }

  const Graph& graph_;
  std::vector<Storage>& storage_;
  std::vector<StageReads> reads_;
  std::vector<bool> is_local_;  // its readers could take it over
  std::vector<int> levels_;
  std::vector<int> leaders_;   // the first node of each one's stage
  std::vector<Stage> stages_;  // by leader
};

/// The nodes as they stand, but a stage comes with its first node, and so does what its others read.
std::vector<int> order_of(const Graph& graph, const std::vector<std::vector<int>>& members) {
  std::vector<int> order;
  std::vector<bool> is_placed(graph.size());
  std::vector<int> pending(graph.size());
  std::iota(pending.rbegin(), pending.rend(), 0);
  while (!pending.empty()) {
    const int id = pending.back();
    const std::size_t count = pending.size();
    for (const int member : members[id])
      std::ranges::copy_if(graph[member].operands, std::back_inserter(pending), [&](int k) { return !is_placed[k]; });
    if (pending.size() > count) continue;
    pending.pop_back();
    if (is_placed[id]) continue;
    for (const int member : members[id]) {
      is_placed[member] = true;
      order.push_back(member);
    }
  }
  return order;
}

}  // namespace

void group_stages(LoweredGraph& lowered) {
  const std::vector<std::vector<int>> members = StageGrouping(lowered.graph, lowered.storage).run();
  const std::vector<int> order = order_of(lowered.graph, members);
  const std::vector<int> ids = lowered.graph.reorder(order);
  for (int& id : lowered.ids) id = ids[id];
  const std::vector<Storage> storage = std::exchange(lowered.storage, {});
  for (const int id : order) {
    lowered.storage.push_back(storage[id]);
    lowered.stage_ends.push_back(ids[members[id].back()]);
  }
}

}  // namespace weft::detail::graph
