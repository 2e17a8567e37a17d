// What the steps of a ForwardRun read and write.
#include <algorithm>
#include <ranges>

#include "weft/dsl/adjoint/flat_body.hpp"
#include "weft/dsl/adjoint/forward_run.hpp"
#include "weft/ir/program/stage_function.hpp"

namespace weft::detail::adjoint {
namespace {

/// Whether the block uses what the store writes in any other way.
bool is_used_besides(const Block& block, const FieldAccess& store) {
  bool is_used = false;
  for_each_task<KernelTask>(block, [&](const KernelTask& task) {
    for (const FieldAccess& other : task.accesses)
      is_used = is_used || (&other != &store && other.field == store.field && other.shares_component(store));
  });
  return is_used;
}

void widen_to(const FieldPlan& field, Index& ghost) {
  for (int dimension = 0; dimension < field.rank(); ++dimension) {
    std::int64_t& layers = ghost[kernel_axis(field.field, dimension)];
    layers = std::max(layers, field.ghost[dimension]);
  }
}

}  // namespace

bool ForwardRun::changes(const Element& element) const {
  const FieldPlan& field = plan_.fields[element.field];
  if (is_given(element.field)) return false;
  return field.rotated || std::ranges::any_of(variables_of(plan_, element), [&](Variable variable) {
           return written_.meets({field.alias_set, variable.component}, element.cells);
         });
}

bool ForwardRun::changes(const Symbol& symbol) const {
  return written_symbols_.contains(symbol.identity()) || (!calls_.empty() && !is_own_symbol(symbol));
}

/// The planner infers ghosts from offsets. The adjoint of a kernel that uses coordinates may have no offsets left.
void ForwardRun::note_ghosts(const FlatKernel& kernel) {
  const PointFormula* points = point_formula_of(kernel);
  bool loses_offsets = points != nullptr && std::ranges::any_of(points->axes, &PointAxis::wraps);
  for (int place = 0; place < std::ssize(kernel.elements); ++place) {
    const Element& element = kernel.elements[place];
    const FieldPlan& field = plan_.fields[element.field];
    if (!element.offset) widen_to(field, least_ghost_);
    const bool moves = (kernel.body.varies(kernel.body.places[place]) & FlatKernel::per_cell) != 0;
    loses_offsets = loses_offsets || (!kernel.domain.list && !element.offset && moves);
  }
  const bool has_users_list =
      kernel.body.index_list &&
      !plan_.fields[plan_.number_of(kernel.body.fields[*kernel.body.index_list].field)].contents;
  for (const Element& element : kernel.elements) {
    if (loses_offsets || has_users_list) widen_to(plan_.fields[element.field], least_ghost_);
  }
}

void ForwardRun::note_stores(const Block& block, bool is_step, bool in_loop) {
  const auto note = [&](const std::vector<Variable>& variables, const Box& cells) {
    for (const auto& [field, component] : variables) {
      const int set = plan_.fields[field].alias_set;
      variable_cells_[set] = hull(variable_cells_[set], cells);
      if (is_step) written_.add({set, component}, cells);
    }
  };
  for (const Task& task : block) {
    if (const auto found = kernels_.find(&task); found != kernels_.end()) {
      FlatKernel& kernel = found->second;
      for (const Output& output : kernel.outputs) {
        if (output.symbol) written_symbols_.insert(output.symbol->identity());
        if (output.place)
          note(variables_of(plan_, kernel.elements[*output.place]), kernel.elements[*output.place].cells);
      }
      const auto* original = task.as<KernelTask>();
      const auto is_alone = [&](const FieldAccess& access) {
        const FieldPlan& field = plan_.fields[access.field];
        return !access.writes() || (!field.rotated && !field.called && !is_used_besides(step(), access));
      };
      kernel.is_log = original != nullptr && original->role == Role::receivers && !in_loop &&
                      std::ranges::all_of(original->accesses, is_alone);
    } else if (const auto* rotation = task.as<RotateTask>()) {
      for (const int field : rotation->fields) note(variables_of(plan_, field), plan_.fields[field].interior);
    } else if (const auto* call = task.as<CallTask>()) {
      for (const int field : call->writes) note(variables_of(plan_, field), plan_.fields[field].interior);
      for (const int field : call->reads) widen_to(plan_.fields[field], least_ghost_);
    }
    for_each_block(task,
                   [&](const Block& inner) { note_stores(inner, is_step, in_loop || task.as<LoopTask>() != nullptr); });
  }
}

/// The reads of a kernel count even if nothing reads what it gives, since its adjoint may need them.
void ForwardRun::step_back(const Block& block, Regions& live) {
  for (const Task& task : std::views::reverse(block)) {
    if (const FlatKernel* kernel = kernel_of(task)) {
      const auto read = [&](const Element& element) {
        for (const Variable variable : variables_of(plan_, element)) live.add(variable, element.cells);
      };
      for (const Output& output : kernel->outputs) {
        const Element* element = output.place ? &kernel->elements[*output.place] : nullptr;
        const auto is_live = [&](Variable variable) { return live.meets(variable, element->cells); };
        if (element == nullptr || kernel->domain.sweep || std::ranges::any_of(variables_of(plan_, *element), is_live))
          read_kernels_.insert(kernel);
        if (overwrites(*kernel, output)) live.remove({element->field, *element->component}, element->cells);
      }
      for (const Node& node : kernel->body.nodes) {
        if (node.op == Op::load) read(kernel->elements[node.index()]);
      }
    } else if (const auto* rotation = task.as<RotateTask>()) {
      live.rotate_back(plan_, *rotation);
    } else if (const auto* call = task.as<CallTask>()) {
      for (const int field : call->reads) {
        for (const Variable variable : variables_of(plan_, field)) live.add(variable, extent_of(plan_.fields[field]));
      }
    } else if (const auto* loop = task.as<LoopTask>()) {
      for (Regions after = live;; live = after) {
        step_back(loop->body, live);
        if (!after.add(live)) break;
      }
    } else if (const auto* branch = task.as<BranchTask>()) {
      Regions otherwise = live;
      step_back(branch->then, live);
      step_back(branch->otherwise, otherwise);
      live.add(otherwise);
    }
  }
}

void ForwardRun::find_state() {
  for (const FieldPlan& field : plan_.fields) variable_cells_.push_back(field.interior);
  note_stores(opening(), false, false);
  note_stores(step(), true, false);
  for (const FlatKernel* kernel : in_order_) note_ghosts(*kernel);

  Regions live;
  for (bool has_grown = true; has_grown;) {
    Regions before = live;
    step_back(step(), before);
    has_grown = live.add(before);
  }
  for (int field = 0; field < std::ssize(plan_.fields); ++field) {
    const auto is_carried = [&](Variable variable) {
      return std::ranges::any_of(live[variable], [&](const Box& cells) {
        return written_.meets({plan_.fields[field].alias_set, variable.component}, cells);
      });
    };
    if (!plan_.fields[field].is_temporary() && std::ranges::any_of(variables_of(plan_, field), is_carried))
      state_.push_back(field);
  }
}

}  // namespace weft::detail::adjoint
