#include "weft/plan/schedule/chain.hpp"

#include <algorithm>
#include <bit>

#include "weft/ir/core/message.hpp"
#include "weft/plan/schedule/rank_limits.hpp"

namespace weft::detail {

std::string Chain::note_kernel(const KernelTask& task, Uses& uses) const {
  const Body& body = task.function.body();
  const int rank = task.box.rank();
  if (rank < least_rank_) return task.label + " has too few axes";
  if (rank_ != 0 && rank != rank_) return task.label + " has other axes than the kernels before it";
  if (std::string obstacle = obstacle_among_ranks(plan_, task); !obstacle.empty()) return obstacle;
  if (body.reduces_into_field) return task.label + " reduces into a field";
  if (std::popcount(swept_ | body.ordered_axes) == rank) return "sweeps run along every axis";
  for (const Reduction& reduction : body.reductions) uses.reduced.insert(reduction.symbol->identity());
  for (const FieldAccess& access : task.accesses) {
    const FieldPlan& field = plan_.fields[access.field];
    const bool moves_with_cell = access.offset && field.rank() == rank;
    if (!access.writes()) {
      if (!moves_with_cell) uses.loose.insert(access.field);
    } else if (task.role == Role::receivers) {
      uses.traces.insert(access.field);
    } else if (moves_with_cell) {
      uses.changed.insert(access.field);
    } else {
      return concat(task.label, " writes ", quote(field.field.name()), " at places that are no fixed offsets");
    }
    if (moves_with_cell && uses.traces.contains(access.field)) return task.label + " uses the traces of receivers";
  }
  return "";
}

std::string Chain::add(const Task& task) {
  Uses uses = uses_;
  const auto* kernel = task.as<KernelTask>();
  const auto* scalar = task.as<ScalarTask>();
  if (const auto* rotate = task.as<RotateTask>()) {
    uses.changed.insert(rotate->fields.begin(), rotate->fields.end());
  } else if (kernel == nullptr && scalar == nullptr) {
    return "it holds a loop, a branch or a call";
  } else {
    std::vector<Symbol> symbols;
    if (scalar != nullptr) symbols.push_back(scalar->symbol);
    for (const Input& input : (kernel != nullptr ? kernel->function : scalar->function).body().inputs) {
      if (input.symbol) symbols.push_back(*input.symbol);
    }
    for (const Symbol& symbol : symbols) {
      if (uses.reduced.contains(symbol.identity()))
        return concat("the reduction ", quote(symbol.name()), " is needed at once");
      uses.others.insert(symbol.identity());
    }
  }
  if (std::string obstacle = kernel != nullptr ? note_kernel(*kernel, uses) : ""; !obstacle.empty()) return obstacle;
  const auto name = [&](int field) { return quote(plan_.fields[field].field.name()); };
  for (const int field : uses.loose) {
    if (uses.changed.contains(field) || uses.traces.contains(field))
      return name(field) + " changes, and is read at places that are no fixed offsets";
  }
  for (const int field : uses.traces) {
    const bool was_read = std::ranges::any_of(tasks_, [&](const Task& earlier) {
      return effects_of(plan_, earlier).reads.contains(plan_.fields[field].field.identity());
    });
    if (uses.changed.contains(field) || uses.traces.count(field) > 1 || was_read)
      return "more than its receivers uses " + name(field);
  }
  uses_ = std::move(uses);
  tasks_.push_back(task);
  if (kernel != nullptr) {
    rank_ = kernel->box.rank();
    swept_ |= kernel->function.body().ordered_axes;
  }
  return "";
}

std::string Chain::obstacle_to_repeating() const {
  if (rank_ == 0) return "it has no kernel";
  const auto is_needed = [&](const void* symbol) { return uses_.others.contains(symbol); };
  return std::ranges::any_of(uses_.reduced, is_needed) ? "each step needs a reduction of the one before" : "";
}

std::map<int, int> count_users(const Block& block) {
  std::map<int, int> users;
  for_each_task<KernelTask>(block, [&](const KernelTask& task) {
    std::set<int> fields;
    for (const FieldAccess& access : task.accesses) fields.insert(access.field);
    for (const int field : fields) ++users[field];
  });
  for_each_task<CallTask>(block, [&](const CallTask& call) {
    for (const int field : call.reads) ++users[field];
    for (const int field : call.writes) ++users[field];
  });
  return users;
}

std::vector<int> own_temporaries(const Plan& plan, const Block& block, const std::map<int, int>& all_users) {
  std::vector<int> result;
  for (const auto& [number, users] : count_users(block)) {
    if (plan.fields[number].has_inferred_bounds() && users == all_users.at(number)) result.push_back(number);
  }
  return result;
}

}  // namespace weft::detail
