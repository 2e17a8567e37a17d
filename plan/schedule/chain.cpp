#include "weft/plan/schedule/chain.hpp"

#include <algorithm>
#include <bit>

#include "weft/ir/core/message.hpp"
#include "weft/ir/program/stage_function.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/chain_links.hpp"
#include "weft/plan/ranks/clip_tiles.hpp"

namespace weft::detail {
namespace {

/// Whether it is worth running apart from the tiles. A larger kernel may well start the next chain.
bool is_small(const Plan& plan, const KernelTask& task) {
  constexpr std::int64_t most_cells = 1 << 14;
  constexpr std::int64_t least_ratio = 8;
  const auto is_larger = [&](const FieldPlan& field) {
    return field.interior.cells() >= least_ratio * task.box.cells();
  };
  // Among ranks it must need no message.
  const auto is_shared = [&](const FieldAccess& access) { return plan.fields[access.field].is_split(); };
  return task.box.cells() <= most_cells && std::ranges::any_of(plan.fields, is_larger) &&
         std::ranges::none_of(task.accesses, is_shared);
}

Refusal long_loop() {
  return {"it holds a long loop, or one with a condition", "put the steps to be tiled in a 'repeat' of their own"};
}

std::string describe_reduced(const Symbol& symbol) {
  return is_own_symbol(symbol) ? "a value that is read from a field" : "the reduction " + quote(symbol.name());
}

}  // namespace

std::optional<Refusal> Chain::note(const KernelTask& task, const Index& scale, Uses& own) const {
  const Body& body = task.function.body();
  const int rank = task.box.rank();
  const std::string apart = "take it out of the step, or out of the 'repeat' that is to be tiled";
  if (rank < least_rank_) return Refusal{task.label + " has too few axes", apart};
  if (state_.rank != 0 && rank != state_.rank)
    return Refusal{task.label + " has other axes than the kernels before it", apart};
  if (body.reduces_into_field)
    return Refusal{task.label + " reduces into a field", "reduce into a symbol, and store that in a stage of one cell"};
  if (has_float_product(body)) return Refusal{"tiles would change the bits of the product in " + task.label, apart};
  if (std::popcount(state_.swept | body.ordered_axes) == rank)
    return Refusal{"sweeps run along every axis", "leave one free"};
  const bool has_bounded_offsets = is_host_driven_ && straying_axes(*plan_, task).empty();
  for (const FieldAccess& access : task.accesses) {
    const FieldPlan& field = plan_->fields[access.field];
    const bool moves_with_cell = (access.offset || has_bounded_offsets) && tile_offsets(access, scale);
    if (moves_with_cell) {
      const Index spacing = access.offset ? scale : Index::filled(rank, 1);
      if (own.spacings.try_emplace(access.field, spacing).first->second != spacing) own.loose.insert(access.field);
    }
    if (!access.writes()) {
      own.read.insert(access.field);
      if (!moves_with_cell) own.loose.insert(access.field);
    } else if (task.role == Role::receivers) {
      own.traces.insert(access.field);
      for (int component = access.first_component; component < access.end_component; ++component)
        own.trace_components.emplace(access.field, component);
    } else if (moves_with_cell) {
      own.changed.insert(access.field);
    } else {
      return Refusal{concat(task.label, " writes ", quote(field.field.name()), " at places that are no fixed offsets"),
                     "store at the cell, into a field with all axes"};
    }
  }
  if (const auto reason = plan_->grid.sharing() != nullptr ? reason_among_ranks(*plan_, task) : std::nullopt)
    return Refusal{task.label + *reason, apart, true};
  return note({}, &body, own);
}

std::optional<Refusal> Chain::note(std::vector<Symbol> symbols, const Body* body, Uses& own) const {
  for (const Input& input : body != nullptr ? std::span(body->inputs) : std::span<const Input>()) {
    if (input.symbol) symbols.push_back(*input.symbol);
  }
  for (const Symbol& symbol : symbols) {
    if (const auto late = state_.uses.late.find(symbol.identity()); late != state_.uses.late.end()) {
      return Refusal{late->second + " is needed at once", "reduce once before a 'repeat' of several steps"};
    }
    own.others.insert(symbol.identity());
  }
  for (const Reduction& reduction : body != nullptr ? std::span(body->reductions) : std::span<const Reduction>())
    own.late.emplace(reduction.symbol->identity(), describe_reduced(*reduction.symbol));
  return std::nullopt;
}

std::optional<Refusal> Chain::note(const Task& task, Uses& own) const {
  if (const auto* kernel = task.as<KernelTask>()) return note(*kernel, Index::filled(kernel->box.rank(), 1), own);
  if (const auto* scalar = task.as<ScalarTask>()) return note({scalar->symbol}, &scalar->function.body(), own);
  if (const auto* rotate = task.as<RotateTask>()) {
    own.changed.insert(rotate->fields.begin(), rotate->fields.end());
    // Their arrays must agree in their spacing.
    for (const int field : rotate->fields) own.spacings.emplace(field, Index::filled(plan_->fields[field].rank(), 1));
    return std::nullopt;
  }
  if (const auto* call = task.as<CallTask>())
    return Refusal{"it holds the call " + quote(call->call.name), "make that the callback of 'run'"};
  if (task.as<BranchTask>() != nullptr)
    return Refusal{"it holds a branch", "choose with 'where', or write out the steps that differ"};
  return long_loop();
}

/// Of a kernel that runs over a coarse grid, and uses a fine one at multiples of its coordinates.
std::optional<Index> Chain::transfer_scale(const Task& task) const {
  constexpr std::int64_t largest_scale = 16;
  const auto* kernel = task.as<KernelTask>();
  if (!is_host_driven_ || kernel == nullptr || !kernel->is_bulk()) return std::nullopt;
  for (const FieldAccess& access : kernel->accesses) {
    Index scale;
    for (const AxisAccess& along : access.map) scale.push_back(std::clamp<std::int64_t>(along.scale, 1, largest_scale));
    if (!access.offset && scale.size() == kernel->box.rank() && !scale.empty() && std::ranges::max(scale) > 1 &&
        tile_offsets(access, scale))
      return scale;
  }
  return std::nullopt;
}

std::optional<Chain::Uses> Chain::uses_if_deferred(const Task& task) const {
  const auto* kernel = task.as<KernelTask>();
  const auto* scalar = task.as<ScalarTask>();
  if (!is_host_driven_ || (scalar == nullptr && (kernel == nullptr || kernel->halo || !is_small(*plan_, *kernel))))
    return std::nullopt;
  const Body& body = (scalar != nullptr ? scalar->function : kernel->function).body();
  std::optional<std::string> cause;
  for (const Input& input : body.inputs) {
    const auto late = input.symbol ? state_.uses.late.find(input.symbol->identity()) : state_.uses.late.end();
    if (late != state_.uses.late.end()) cause = late->second;
  }
  Uses own;
  if (scalar != nullptr) own.late.emplace(scalar->symbol.identity(), cause.value_or(describe_reduced(scalar->symbol)));
  for (const Reduction& reduction : body.reductions) {
    if (reduction.symbol) own.late.emplace(reduction.symbol->identity(), describe_reduced(*reduction.symbol));
  }
  for (const FieldAccess& access : kernel != nullptr ? std::span(kernel->accesses) : std::span<const FieldAccess>())
    (access.writes() ? own.written_late : own.read_late).insert(access.field);
  return own;
}

std::optional<Refusal> Chain::clash_with(const Uses& own) const {
  for (const auto* fields : {&own.read, &own.changed, &own.traces, &own.read_late, &own.written_late}) {
    for (const int field : *fields) {
      const auto is_in = [&](std::set<int> Uses::* set) {
        return (own.*set).contains(field) || (state_.uses.*set).contains(field);
      };
      const std::string name = quote(plan_->fields[field].field.name());
      const bool changes = is_in(&Uses::changed) || is_in(&Uses::traces);
      const auto known = state_.uses.spacings.find(field);
      const bool has_two_spacings = known != state_.uses.spacings.end() && own.spacings.contains(field) &&
                                    own.spacings.at(field) != known->second;
      if (has_two_spacings)
        return Refusal{name + " lies on a coarser grid than the stages before it",
                       "only the transfer to or from it runs in their tiles"};
      if (is_in(&Uses::loose) && changes)
        return Refusal{name + " changes, and is read at places that are no fixed offsets", "read it by offsets alone"};
      const bool has_two_writers = std::ranges::any_of(own.trace_components, [&](const auto& component) {
        return component.first == field && state_.uses.trace_components.contains(component);
      });
      if (is_in(&Uses::traces) && (is_in(&Uses::changed) || is_in(&Uses::read) || has_two_writers))
        return Refusal{"more than its receivers uses " + name, "give them traces of their own"};
      if (is_in(&Uses::written_late) ? changes || is_in(&Uses::read) : changes && is_in(&Uses::read_late)) {
        return Refusal{concat("a small stage that fits no tile shares ", name, " with the others"),
                       "take it out of the step, or out of the 'repeat' that is to be tiled"};
      }
    }
  }
  return std::nullopt;
}

std::optional<Refusal> Chain::add_loop(const LoopTask& loop) {
  constexpr std::size_t most_links = 64;
  const std::size_t first = state_.links;
  for (std::int64_t pass = 0; pass < loop.count; ++pass) {
    for (const Task& task : loop.body) {
      if (std::optional<Refusal> refusal = add_links(task)) return refusal;
      if (state_.links > first + most_links) return long_loop();
    }
  }
  return std::nullopt;
}

std::optional<Refusal> Chain::add_branch(const BranchTask& branch) {
  Uses own;
  if (std::optional<Refusal> refusal = note({branch.condition}, nullptr, own)) return refusal;
  for (const Block* side : {&branch.then, &branch.otherwise}) {
    bool swaps = false;
    for_each_task<RotateTask>(*side, [&](const RotateTask&) { swaps = true; });
    if (swaps)
      return Refusal{"it holds a branch that swaps fields",
                     "swap after the branch, or write out the steps that differ"};
    for (const Task& task : *side) {
      if (std::optional<Refusal> refusal = add_links(task)) return refusal;
    }
  }
  return std::nullopt;
}

std::optional<Refusal> Chain::add_links(const Task& task) {
  if (const auto* branch = task.as<BranchTask>(); branch != nullptr && is_host_driven_) return add_branch(*branch);
  const auto* loop = task.as<LoopTask>();
  if (loop != nullptr && is_host_driven_ && !loop->until && loop->count <= most_unrolled_iterations)
    return add_loop(*loop);
  Uses own;
  std::optional<Refusal> refusal = note(task, own);
  if (!refusal) refusal = clash_with(own);
  if (const std::optional<Index> scale = refusal ? transfer_scale(task) : std::nullopt) {
    own = {};
    const std::optional<Refusal> as_transfer = note(*task.as<KernelTask>(), *scale, own);
    if (as_transfer && as_transfer->depends_on_grid) refusal = as_transfer;
    if (!as_transfer && !clash_with(own)) {
      state_.scales.emplace(state_.links, *scale);
      refusal.reset();
    }
  }
  if (refusal) {
    std::optional<Uses> late = uses_if_deferred(task);
    if (!late || clash_with(*late)) return refusal;
    own = std::move(*late);
    state_.deferred.insert(state_.links);
  } else if (const auto* kernel = task.as<KernelTask>()) {
    state_.rank = kernel->box.rank();
    state_.swept |= kernel->function.body().ordered_axes;
  }
  for (const auto set :
       {&Uses::read, &Uses::changed, &Uses::loose, &Uses::traces, &Uses::read_late, &Uses::written_late})
    (state_.uses.*set).merge(own.*set);
  state_.uses.trace_components.merge(own.trace_components);
  state_.uses.spacings.merge(own.spacings);
  state_.uses.late.merge(own.late);
  state_.uses.others.merge(own.others);
  ++state_.links;
  return std::nullopt;
}

std::optional<Refusal> Chain::add(const Task& task) {
  // A branch or a loop can be refused after a part of it has been taken.
  std::optional<State> before =
      task.as<BranchTask>() != nullptr || task.as<LoopTask>() != nullptr ? std::optional(state_) : std::nullopt;
  std::optional<Refusal> refusal = add_links(task);
  if (!refusal) tasks_.push_back(task);
  if (refusal && before) state_ = std::move(*before);
  return refusal;
}

std::optional<Refusal> Chain::refusal_to_repeat() const {
  if (state_.rank == 0) return Refusal{"it has no kernel", "there is nothing to tile"};
  const auto is_needed = [&](const auto& late) { return state_.uses.others.contains(late.first); };
  if (std::ranges::none_of(state_.uses.late, is_needed)) return std::nullopt;
  return Refusal{"each step needs a reduction of the one before", "reduce once before a 'repeat' of several steps"};
}

}  // namespace weft::detail
