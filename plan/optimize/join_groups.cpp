// Two groups can be joined if no other lies on a path between them. What the later one waits for moves ahead of both.
//
//   a() = f(u)                                fill_ghosts(v)
//   fill_ghosts(v)                becomes     a() = f(u) with b() = a() + v(1)
//   b() = a() + v(1)
#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/ir/core/storage_tags.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/optimize/kernel_group.hpp"

namespace weft::detail {
namespace {

constexpr std::size_t most_candidates = 32;  // among the groups that share data with a stage
constexpr std::size_t most_streams = 32;     // past this, prefetchers and write buffers lose track

auto sweep_of(const KernelTask& task) {
  return std::pair(task.function.body().ordered_axes, task.function.body().backward);
}

bool is_stream(const VariableUse& use) { return use.bytes_read + use.bytes_written > 0; }

std::size_t streams_in(const KernelGroup& group) {
  return std::ranges::count_if(group.uses, [](const auto& entry) { return is_stream(entry.second); });
}

std::optional<Refusal> refusal_by_form(const KernelGroup& group) {
  const KernelTask& task = *group.kernel();
  if (!task.dense) return Refusal{task.label + " leaves cells of its box out", "use 'where' over whole rows"};
  if (task.function.body().reduces_into_field)
    return Refusal{task.label + " reduces into a field", "write the two as one stage"};
  if (task.function.config().assume_independent)
    return Refusal{task.label + " has cells that are only assumed to be independent", "leave out 'assume_independent'"};
  if (depends_on_slice(task))
    return Refusal{task.label + " is free of races on its own layers alone", "write the two as one stage"};
  return std::nullopt;
}

void join(KernelGroup& earlier, KernelGroup later) {
  for (auto& [variable, theirs] : later.uses) {
    VariableUse& use = earlier.uses[variable];
    if (!use.output) {
      if (theirs.input) use.input = theirs.input;
      use.reads.merge(theirs.reads);
      if (use.bytes_read == 0) use.bytes_read = theirs.bytes_read;
    }
    if (theirs.output) use.output = theirs.output;
    use.writes.merge(theirs.writes);
    use.bytes_written = std::max(use.bytes_written, theirs.bytes_written);
  }
  earlier.add_formulas_of(later);
  earlier.tasks.insert(earlier.tasks.end(), later.tasks.begin(), later.tasks.end());
  earlier.inlined.insert(earlier.inlined.end(), later.inlined.begin(), later.inlined.end());
  earlier.nodes += later.nodes;
  earlier.loop_depth = std::max(earlier.loop_depth, later.loop_depth);
  earlier.has_order = true;
}

class GroupJoining {
 public:
  GroupJoining(Plan& plan, std::vector<KernelGroup>& groups, bool is_final)
      : plan_(plan), is_final_(is_final), groups_(groups), predecessors_(groups.size()), positions_(groups.size()) {}

  void run() {
    for (int later = 0; later < std::ssize(groups_); ++later) {
      std::set<int> candidates;
      note_predecessors(later, candidates);
      const int home = is_candidate(groups_[later]) ? find_home(later, candidates) : later;
      note_uses(groups_[later], home);
      if (home == later) {
        positions_[later] = std::ssize(order_);
        order_.push_back(later);
        continue;
      }
      predecessors_[later].erase(home);
      predecessors_[home].merge(predecessors_[later]);
      join(groups_[home], std::move(groups_[later]));
    }
    std::vector<KernelGroup> joined;
    joined.reserve(order_.size());
    for (const int group : order_) joined.push_back(std::move(groups_[group]));
    groups_ = std::move(joined);
  }

 private:
  /// The groups that have used a variable's latest version.
  struct Users {
    std::optional<int> writer{};
    std::vector<int> readers{};
  };

  [[nodiscard]] bool is_candidate(const KernelGroup& group) const {
    const KernelTask* task = group.kernel();
    // Among ranks, each value that is read from a field is found by the owner of its element.
    if (task != nullptr && task->box.rank() == 0 && plan_.grid.sharing() != nullptr) return false;
    return task != nullptr && task->is_bulk() && (!group.waits || writes_tagged(*task, tags::stored));
  }

  void note_predecessors(int later, std::set<int>& candidates) {
    for (const auto& [variable, use] : groups_[later].uses) {
      const auto& [writer, readers] = users_[variable];
      if (writer) predecessors_[later].insert(*writer);
      if (use.output) predecessors_[later].insert(readers.begin(), readers.end());
      if (!variable.is_field()) continue;
      if (writer) candidates.insert(*writer);
      candidates.insert(readers.end() - std::min<std::ptrdiff_t>(std::ssize(readers), most_candidates), readers.end());
    }
  }

  void note_uses(const KernelGroup& group, int home) {
    for (const auto& [variable, use] : group.uses) {
      Users& users = users_[variable];
      if (use.output) {
        users = {home};
      } else if (users.readers.empty() || users.readers.back() != home) {
        users.readers.push_back(home);
      }
    }
  }

  /// The nearest group that it can join, or else itself.
  int find_home(int later, const std::set<int>& sharers) {
    std::vector<int> candidates;
    std::ranges::copy_if(sharers, std::back_inserter(candidates), [&](int k) { return is_candidate(groups_[k]); });
    std::ranges::sort(candidates, std::greater(), [&](int group) { return positions_[group]; });
    candidates.resize(std::min(candidates.size(), most_candidates));
    std::optional<Refusal> nearest;
    for (const int earlier : candidates) {
      std::optional<Refusal> refusal = refusal_to_join(groups_[earlier], groups_[later]);
      if (!refusal) refusal = make_way(earlier, later);
      if (!refusal) return earlier;
      if (!nearest) nearest = std::move(refusal);
    }
    if (nearest && is_final_) {
      plan_.reasons.push_back(
          concat(groups_[later].label(), " is not fused with ", groups_[candidates[0]].label(), ": ", nearest->text()));
    }
    return later;
  }

  [[nodiscard]] std::optional<Refusal> refusal_to_join(const KernelGroup& earlier, const KernelGroup& later) const {
    const KernelTask& first = *earlier.kernel();
    const KernelTask& second = *later.kernel();
    std::size_t streams = streams_in(earlier);
    for (const auto& [variable, b] : later.uses) {
      if (!variable.is_field()) continue;
      const auto found = earlier.uses.find(variable);
      streams += found == earlier.uses.end() && is_stream(b) ? 1 : 0;
      if (found == earlier.uses.end()) continue;
      const VariableUse& a = found->second;
      if (!meet_within_cell(a.writes, b.reads) || !meet_within_cell(a.reads, b.writes) ||
          !meet_within_cell(a.writes, b.writes)) {
        return Refusal{concat("one writes ", quote(plan_.fields[variable.field].field.name()),
                              ", which the other uses in other cells"),
                       "only tiles, or a temporary that is inlined, can join such stages"};
      }
    }
    if (first.box != second.box) {
      return Refusal{concat("they run on ", second.box, " and ", first.box),
                     "give both one '.box', unless their fields are staggered, which only tiles can join"};
    }
    if (later.reduces_apart && first.function.body().reductions.empty() != second.function.body().reductions.empty())
      return Refusal{"the reduction would keep the stage out of a pipeline", "write the two as one stage"};
    if (sweep_of(first) != sweep_of(second)) return Refusal{"they differ in their sweeps", "give both one '.sweep'"};
    for (const KernelGroup* group : {&earlier, &later}) {
      if (std::optional<Refusal> refusal = refusal_by_form(*group)) return refusal;
    }
    if (std::optional<Refusal> refusal = earlier.clash_with(plan_, later)) return refusal;
    if (streams > std::max(most_streams, std::max(streams_in(earlier), streams_in(later)) + most_streams / 4))
      return Refusal{concat("one kernel would walk ", streams, " arrays at once"), "write the two as one stage"};
    if (earlier.nodes + later.nodes > most_planned_nodes)
      return Refusal{"one kernel would take too long to compile", "write the two as one stage"};
    return std::nullopt;
  }

  /// Moves what `later` waits for ahead of `earlier`, unless some of that waits for `earlier`.
  std::optional<Refusal> make_way(int earlier, int later) {
    std::set<int> ahead;
    for (std::vector open{later}; !open.empty();) {
      const int group = open.back();
      open.pop_back();
      for (const int before : predecessors_[group]) {
        if (before == earlier && group != later)
          return Refusal{groups_[group].label() + " must run between them", "let only one of the two depend on it"};
        if (positions_[before] > positions_[earlier] && ahead.insert(before).second) open.push_back(before);
      }
    }
    if (ahead.empty()) return std::nullopt;
    const std::ptrdiff_t first = positions_[earlier];
    std::stable_partition(order_.begin() + first, order_.end(), [&](int group) { return ahead.contains(group); });
    for (std::ptrdiff_t position = first; position < std::ssize(order_); ++position)
      positions_[order_[position]] = position;
    return std::nullopt;
  }

  Plan& plan_;
  bool is_final_;
  std::vector<KernelGroup>& groups_;
  std::vector<std::set<int>> predecessors_;
  std::vector<int> order_;  // of the groups so far, without those that have joined another
  std::vector<std::ptrdiff_t> positions_;
  std::map<Variable, Users> users_;
};

}  // namespace

void join_groups(Plan& plan, std::vector<KernelGroup>& groups, bool is_final) {
  GroupJoining(plan, groups, is_final).run();
}

}  // namespace weft::detail
