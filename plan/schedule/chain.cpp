#include "weft/plan/schedule/chain.hpp"

#include <algorithm>
#include <bit>

#include "weft/ir/core/message.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/ranks/shares.hpp"

namespace weft::detail {
namespace {

/// Within a time block no message is sent, and ranks compute some of each other's cells.
std::optional<std::string> reason_among_ranks(const Plan& plan, const KernelTask& task) {
  const Shares shares(plan, plan.grid.sharing()->decomposition);
  const Body& body = task.function.body();
  if (shares.split_axes(task) != 0 && has_users_list(plan, task)) return " runs over an index list that ranks share";
  if (!body.stores.empty() && !body.reductions.empty()) return " would reduce over the cells of other ranks too";
  if (!task.rings.empty()) return " stores across a periodic boundary";
  for (const FieldAccess& access : task.accesses) {
    const std::string name = quote(plan.fields[access.field].field.name());
    const Varies axes = shares.split_axes(access.field);
    if (axes != 0 && !access.offset) return concat(" uses ", name, " at places that are no fixed offsets");
    if (access.writes() && axes != shares.split_axes(task) && task.role != Role::receivers)
      return concat(" writes ", name, ", of which several ranks hold the same cells");
  }
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> Chain::note(const KernelTask& task, Uses& own) const {
  const Body& body = task.function.body();
  const int rank = task.box.rank();
  const std::string apart = "take it out of the step, or out of the 'repeat' that is to be tiled";
  if (rank == 0) return Refusal{task.label + " has too few axes", apart};
  if (rank_ != 0 && rank != rank_) return Refusal{task.label + " has other axes than the kernels before it", apart};
  if (body.reduces_into_field) return Refusal{task.label + " reduces into a field", apart};
  if (std::popcount(swept_ | body.ordered_axes) == rank)
    return Refusal{"sweeps run along every axis", "leave one free"};
  for (const FieldAccess& access : task.accesses) {
    const FieldPlan& field = plan_->fields[access.field];
    const bool moves_with_cell = access.offset && field.rank() == rank;
    if (!access.writes()) {
      own.read.insert(access.field);
      if (!moves_with_cell) own.loose.insert(access.field);
    } else if (task.role == Role::receivers) {
      own.traces.insert(access.field);
    } else if (moves_with_cell) {
      own.changed.insert(access.field);
    } else {
      return Refusal{concat(task.label, " writes ", quote(field.field.name()), " at places that are no fixed offsets"),
                     "store at the cell, into a field with all axes"};
    }
  }
  if (const auto reason = plan_->grid.sharing() != nullptr ? reason_among_ranks(*plan_, task) : std::nullopt)
    return Refusal{task.label + *reason, apart, true};
  return note(task.function, nullptr, own);
}

std::optional<Refusal> Chain::note(const KernelFunction& function, const Symbol* result, Uses& own) const {
  std::vector<Symbol> symbols;
  if (result != nullptr) symbols.push_back(*result);
  for (const Input& input : function.body().inputs) {
    if (input.symbol) symbols.push_back(*input.symbol);
  }
  for (const Symbol& symbol : symbols) {
    if (uses_.reduced.contains(symbol.identity())) {
      return Refusal{concat("the reduction ", quote(symbol.name()), " is needed at once"),
                     "reduce once before a 'repeat' of several steps"};
    }
    own.others.insert(symbol.identity());
  }
  for (const Reduction& reduction : function.body().reductions) own.reduced.insert(reduction.symbol->identity());
  return std::nullopt;
}

std::optional<Refusal> Chain::clash_with(const Uses& own) const {
  for (const auto* fields : {&own.read, &own.changed, &own.traces}) {
    for (const int field : *fields) {
      const auto is_in = [&](std::set<int> Uses::* set) {
        return (own.*set).contains(field) || (uses_.*set).contains(field);
      };
      const std::string name = quote(plan_->fields[field].field.name());
      if (is_in(&Uses::loose) && (is_in(&Uses::changed) || is_in(&Uses::traces)))
        return Refusal{name + " changes, and is read at places that are no fixed offsets", "read it by offsets alone"};
      const bool has_two_writers = own.traces.contains(field) && uses_.traces.contains(field);
      if (is_in(&Uses::traces) && (is_in(&Uses::changed) || is_in(&Uses::read) || has_two_writers))
        return Refusal{"more than its receivers uses " + name, "give them traces of their own"};
    }
  }
  return std::nullopt;
}

std::optional<Refusal> Chain::add(const Task& task) {
  Uses own;
  std::optional<Refusal> refusal;
  const auto* kernel = task.as<KernelTask>();
  if (kernel != nullptr) {
    refusal = note(*kernel, own);
  } else if (const auto* scalar = task.as<ScalarTask>()) {
    refusal = note(scalar->function, &scalar->symbol, own);
  } else if (const auto* rotate = task.as<RotateTask>()) {
    own.changed.insert(rotate->fields.begin(), rotate->fields.end());
  } else if (const auto* call = task.as<CallTask>()) {
    refusal = {"it holds the call " + quote(call->call.name), "make that the callback of 'run'"};
  } else if (task.as<BranchTask>() != nullptr) {
    refusal = {"it holds a branch", "choose with 'where', or write out the steps that differ"};
  } else {
    refusal = {"it holds a long loop, or one with a condition", "put the steps to be tiled in a 'repeat' of their own"};
  }
  if (!refusal) refusal = clash_with(own);
  if (refusal) return refusal;
  for (const auto set : {&Uses::read, &Uses::changed, &Uses::loose, &Uses::traces}) (uses_.*set).merge(own.*set);
  uses_.reduced.merge(own.reduced);
  uses_.others.merge(own.others);
  tasks_.push_back(task);
  if (kernel != nullptr) {
    rank_ = kernel->box.rank();
    swept_ |= kernel->function.body().ordered_axes;
  }
  return std::nullopt;
}

std::optional<Refusal> Chain::refusal_to_repeat() const {
  if (rank_ == 0) return Refusal{"it has no kernel", "there is nothing to tile"};
  if (std::ranges::none_of(uses_.reduced, [&](const void* symbol) { return uses_.others.contains(symbol); }))
    return std::nullopt;
  return Refusal{"each step needs a reduction of the one before", "reduce once before a 'repeat' of several steps"};
}

}  // namespace weft::detail
