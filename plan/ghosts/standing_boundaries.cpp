#include "weft/plan/ghosts/standing_boundaries.hpp"

#include <algorithm>
#include <numeric>

#include "weft/ir/kernel/body.hpp"
#include "weft/plan/accesses.hpp"

namespace weft::detail {
namespace {

/// Walks from one end of the step towards the other.
class BoundarySearch {
 public:
  BoundarySearch(const Plan& plan, const std::set<int>& fields, StepEnd end)
      : plan_(plan),
        wanted_(fields),
        backward_(end != StepEnd::start),
        has_time_(end != StepEnd::finish_of_none),
        array_of_(plan.fields.size()) {
    std::iota(array_of_.begin(), array_of_.end(), 0);
  }

  Program run() {
    walk(plan_.reference);
    if (taken_ == nullptr) return {};
    there_.insert(there_.end(), back_.rbegin(), back_.rend());
    return backward_ ? std::vector(there_.rbegin(), there_.rend()) : there_;
  }

 private:
  void walk(const Block& block) {
    for (std::size_t k = 0; k < block.size(); ++k) {
      const Task& task = block[backward_ ? block.size() - 1 - k : k];
      const auto* kernel = task.as<KernelTask>();
      if (const auto* rotate = task.as<RotateTask>()) {
        pass(*rotate);
      } else if (kernel != nullptr && kernel->boundary) {
        consider(*kernel);
      } else if (const auto* loop = task.as<LoopTask>()) {
        walk(loop->body);
        note_changes(task);
      } else {
        note_changes(task);
      }
    }
  }

  void pass(const RotateTask& task) {
    backward_ ? rotate_entries_back(task, array_of_) : rotate_entries(task, array_of_);
    Rotate rotate;
    for (const int field : task.fields) rotate.fields.push_back(plan_.fields[field].field);
    if (rotate.fields.front().kind() == FieldKind::temporary) return;
    there_.emplace_back(StatementNode{rotate});
    std::ranges::reverse(rotate.fields);
    back_.emplace_back(StatementNode{rotate});
  }

  void note_changes(const Task& task) {
    const Effects effects = effects_of(plan_, task);
    changes_.add(effects);
    for (int field = 0; field < std::ssize(array_of_); ++field) {
      if (effects.writes.contains(plan_.fields[field].field.identity())) changed_.insert(array_of_[field]);
    }
  }

  void consider(const KernelTask& task) {
    const auto has_changed = [&](const FieldAccess& access) {
      return changed_.contains(array_of_[access.field]) || plan_.fields[access.field].is_temporary();
    };
    const auto is_set = [&](const Input& input) {
      if (!input.symbol) return false;
      if (input.symbol->same_as(time_step_symbol())) return !has_time_;
      return changes_.opaque || changes_.writes.contains(input.symbol->identity());
    };
    if (task.boundary.get() == taken_ || !wanted_.contains(array_of_[task.halo->field]) ||
        std::ranges::any_of(task.accesses, has_changed) || std::ranges::any_of(task.function.body().inputs, is_set)) {
      return;
    }
    taken_ = task.boundary.get();
    there_.emplace_back(*taken_);
  }

  const Plan& plan_;
  const std::set<int>& wanted_;
  bool backward_;
  bool has_time_;
  std::vector<int> array_of_;  // each field's array, by the field that it holds at the end where the walk began
  std::set<int> changed_;      // arrays
  Effects changes_;
  const Program* taken_ = nullptr;
  std::vector<Statement> there_;  // in the order of the walk
  std::vector<Statement> back_;   // what undoes each rotation
};

}  // namespace

Program standing_boundaries(const Plan& plan, const std::set<int>& fields, StepEnd end) {
  return BoundarySearch(plan, fields, end).run();
}

}  // namespace weft::detail
