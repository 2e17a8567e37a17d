#include "weft/plan/graph/liveness.hpp"

#include <algorithm>
#include <set>

#include "weft/plan/graph/step_graph.hpp"

namespace weft::detail {
namespace {

/// A loop's inputs are versions of its own.
const std::vector<Version>& taken_by(const Task& task) {
  static const std::vector<Version> none;
  return task.as<LoopTask>() != nullptr ? none : task.inputs;
}

const std::vector<Version>& made_by(const Task& task) {
  return task.as<LoopTask>() != nullptr ? task.inputs : task.outputs;
}

class LifetimeSurvey {
 public:
  LifetimeSurvey(const Plan& plan, std::set<int> with_arrays) : plan_(plan), with_arrays_(std::move(with_arrays)) {}

  /// Returns the temporaries whose arrays the block uses.
  std::set<int> walk(const Block& block, const std::set<int>& scratch) {
    std::set<int> used;
    for (const Task& task : block) {
      const int start = ++position_;
      const auto* tiled = task.as<TiledTask>();
      std::set<int> own;
      for_each_block(task, [&](const Block& inner) {
        const bool is_tiled = tiled != nullptr && &inner != &tiled->alone;
        (tiled != nullptr && !is_tiled ? used : own).merge(walk(inner, is_tiled ? without_arrays(*tiled) : scratch));
      });
      for (const auto* versions : {&taken_by(task), &task.outputs}) {
        for (const Version version : task.as<BranchTask>() == nullptr ? *versions : std::vector<Version>()) {
          const Variable variable = plan_.versions[version].variable;
          if (variable.is_field() && plan_.fields[variable.field].is_temporary() && !scratch.contains(variable.field))
            own.insert(variable.field);
        }
      }
      // The kernels of a tile run interleaved. In a loop, what was written before it is read in each iteration.
      const bool is_leaf = position_ == start;
      for (const int field : own) {
        Liveness::Lifetime& lifetime = lifetimes.try_emplace(field, Liveness::Lifetime{start}).first->second;
        if (is_leaf || tiled != nullptr || (task.as<LoopTask>() != nullptr && lifetime.first < start))
          lifetime = {std::min(lifetime.first, start), position_};
      }
      used.merge(own);
    }
    return used;
  }

  std::map<int, Liveness::Lifetime> lifetimes;

 private:
  /// Tiles that have no other way to run may fall back on the array that their scratch has elsewhere.
  [[nodiscard]] std::set<int> without_arrays(const TiledTask& tiled) const {
    std::set<int> fields(tiled.schedule.scratch.begin(), tiled.schedule.scratch.end());
    if (tiled.alone.empty()) std::erase_if(fields, [&](int field) { return with_arrays_.contains(field); });
    return fields;
  }

  const Plan& plan_;
  std::set<int> with_arrays_;
  int position_ = 0;
};

}  // namespace

Liveness::Liveness(const Plan& plan, const std::function<bool(const Task&)>& is_optional)
    : plan_(plan), readers_(plan.versions.size()) {
  std::vector<Version> read = plan.results;
  std::map<Version, const Task*> optional_writers;
  for (const Task& top : plan.step) {
    for_each_node(top, [&](const Task& task) {
      if (is_optional && is_optional(task)) {
        for (const Version version : task.outputs) optional_writers[version] = &task;
      } else {
        read.insert(read.end(), taken_by(task).begin(), taken_by(task).end());
      }
    });
  }
  while (!read.empty()) {
    const Version version = read.back();
    read.pop_back();
    if (readers_[version]++ > 0) continue;
    read.insert(read.end(), plan.versions[version].sources.begin(), plan.versions[version].sources.end());
    const auto writer = optional_writers.find(version);
    if (writer == optional_writers.end()) continue;
    const Task& task = *writer->second;
    read.insert(read.end(), task.inputs.begin(), task.inputs.end());
    for (const Version output : task.outputs) optional_writers.erase(output);
  }
}

std::vector<int> Liveness::temporaries_within(std::span<const Task> tasks) const {
  std::map<Version, int> readers_within;
  std::set<Version> made;
  for (const Task& top : tasks) {
    for_each_node(top, [&](const Task& task) {
      for (const Version version : taken_by(task)) ++readers_within[version];
      for (const Version version : made_by(task)) {
        made.insert(version);
        readers_within[version];
        for (const Version source : is_live(version) ? plan_.versions[version].sources : std::vector<Version>())
          ++readers_within[source];
      }
    });
  }
  std::map<int, bool> stays;
  for (const auto& [version, count] : readers_within) {
    const Variable variable = plan_.versions[version].variable;
    if (!variable.is_field() || !plan_.fields[variable.field].is_transient()) continue;
    stays.try_emplace(variable.field, true).first->second &= made.contains(version) && count == readers(version);
  }
  std::vector<int> fields;
  for (const auto& [field, is_within] : stays) {
    if (is_within) fields.push_back(field);
  }
  return fields;
}

std::map<int, Liveness::Lifetime> Liveness::lifetimes() const {
  LifetimeSurvey survey(plan_, LifetimeSurvey(plan_, {}).walk(plan_.step, {}));
  survey.walk(plan_.step, {});
  return std::move(survey.lifetimes);
}

}  // namespace weft::detail
