// Lowering the run, and its lists. What it reads and writes is found in forward_flow.cpp.
#include "weft/dsl/adjoint/forward_run.hpp"

#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/ir/physical/locate.hpp"
#include "weft/ir/program/stage_function.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/ghosts/standing_boundaries.hpp"
#include "weft/plan/reference/declare_field.hpp"
#include "weft/plan/reference/passes.hpp"
#include "weft/sim/engine/engine.hpp"
#include "weft/sim/engine/point_arrays.hpp"

namespace weft::detail::adjoint {
namespace {

/// With the faces of its stretched axes, which boundaries use.
Grid unshared(const Grid& grid) {
  GridOptions options{.faces = std::vector<std::vector<double>>(grid.rank())};
  for (int axis = 0; axis < grid.rank(); ++axis) {
    for (std::int64_t cell = 0; grid.is_stretched(axis) && cell <= grid.shape()[axis]; ++cell)
      options.faces[axis].push_back(grid.face(axis, cell));
  }
  return Grid(grid.shape(), options);
}

int own_list(Plan& plan, const Field& field) {
  declare_list(plan, field, {});
  return plan.number_of(field);
}

InjectionLists lists_by_cell(Plan& plan, int rank) {
  const Field cells = Field::index_list(own_symbol_name("cells"), rank);
  return {own_list(plan, cells),
          own_list(plan, Field::per_index(own_symbol_name("ranges"), cells, {.dtype = i64, .components = {2}})),
          own_list(plan, Field(own_symbol_name("numbers"), 1, {.dtype = i64})),
          own_list(plan, Field(own_symbol_name("weights"), 1, {.dtype = f64}))};
}

SampleLists lists_by_point(Plan& plan, int rank) {
  const Field cells = Field::index_list(own_symbol_name("cells"), rank);
  const FieldOptions weights{.dtype = f64, .components = {rank, sinc_cells}};
  const Field room_for_all =
      Field::temporary(own_symbol_name("traces"), 2, {.dtype = f64, .shape = {0, limits::coordinate}});
  return {own_list(plan, cells), own_list(plan, Field::per_index(own_symbol_name("numbers"), cells, {.dtype = i64})),
          own_list(plan, Field::per_index(own_symbol_name("weights"), cells, weights)),
          declare_field(plan, {}, room_for_all, f64)};
}

}  // namespace

ForwardRun::ForwardRun(Simulation& simulation, std::span<const Expr> objectives) {
  lower(simulation, objectives);
  lists_ = arrays_of_lists(simulation);
  for (const auto& [number, array] : lists_) {
    if (plan_.fields[number].contents) plan_.fields[number].interior = array.box();
  }
  watch_lists(simulation);
  make_mirrors();
  flatten();
  find_state();
}

void ForwardRun::lower(Simulation& simulation, std::span<const Expr> objectives) {
  const Plan& theirs = simulation.plan();
  const ProgramConfig& config = simulation.program().config();
  PlanRequest request{.grid = unshared(theirs.grid), .periodicity = theirs.periodicity};
  std::set<int> all;
  for (const Field& field : simulation.fields()) {
    const FieldPlan& entry = theirs.fields[*all.insert(theirs.number_of(field)).first];
    request.arrays.push_back({field, entry.dtype, entry.interior, entry.ghost, field.options().components});
  }
  const Program step = locate(simulation.program(), theirs.grid, request.periodicity);
  std::vector<Program> sums;
  for (const Expr& objective : objectives) {
    results_.emplace_back(own_symbol_name(concat("objective ", results_.size())), f64);
    sums.push_back(reduction_program(theirs, Combine::sum, results_.back(), objective, config));
  }
  const Symbol mark(own_symbol_name("mark"), i64);
  const Statement between(StatementNode{SetScalar{mark, 0}});
  request.program = Program({standing_boundaries(theirs, all, StepEnd::finish), between, step, between,
                             locate(sums, theirs.grid, request.periodicity)},
                            config);
  plan_ = lower_program(request);
  list_symbols(plan_);
  plan_.grid = theirs.grid;
  for (const FieldPlan& field : plan_.fields) {
    if (field.is_temporary() || field.contents) continue;
    static_cast<void>(engine_of(simulation).number_of(field.field));  // the objective may name a stranger
    if (field.written && field.field.kind() == FieldKind::index_list)
      fail("cannot differentiate a Program that changes the index list ", quote(field.field.name()), "; use 'when'");
  }
  auto* block = blocks_.begin();
  for (Task& task : std::exchange(plan_.reference, {})) {
    const auto* scalar = task.as<ScalarTask>();
    scalar != nullptr && scalar->symbol.same_as(mark) ? void(++block) : block->push_back(std::move(task));
  }
  std::size_t next = 0;
  declare_point_formulas(step, next);
}

/// The statements come in the order of `Plan::points`.
void ForwardRun::declare_point_formulas(const Program& program, std::size_t& next) {
  for (const Statement& statement : program.statements()) {
    const auto& action = statement.node().action;
    if (const auto* repeat = std::get_if<Repeat>(&action)) declare_point_formulas(repeat->body, next);
    if (const auto* branch = std::get_if<Branch>(&action)) {
      declare_point_formulas(branch->then, next);
      declare_point_formulas(branch->otherwise, next);
    }
    const auto* sample = std::get_if<Sample>(&action);
    const auto* inject = std::get_if<Inject>(&action);
    if (sample == nullptr && inject == nullptr) continue;
    PointLists lists = plan_.points[next++];
    const auto own = lists.fields;
    const int rank = lists.points.rank();
    const InjectionLists by_cell = inject != nullptr ? std::get<InjectionLists>(own) : lists_by_cell(plan_, rank);
    const SampleLists by_point = sample != nullptr ? std::get<SampleLists>(own) : lists_by_point(plan_, rank);
    inject != nullptr ? void(lists.fields = by_point) : void(lists.fields = by_cell);
    plan_.points.push_back(lists);
    const Field point = Field::per_index(own_symbol_name("point"), plan_.fields[by_cell.cells].field, {.dtype = i64});
    const Assignment formula =
        inject != nullptr ? store_into(inject->target, cast_to(f64, inject->amount))
                          : Assignment({ReduceToSymbol{Combine::sum, results_.front(), cast_to(f64, sample->value)}});
    declared_points_.push_back({plan_.fields[inject != nullptr ? by_cell.cells : by_point.cells].field,
                                with_point_number(formula, point()), lists.axes, by_cell, by_point,
                                own_list(plan_, point)});
  }
}

std::map<int, Array> ForwardRun::arrays_of_lists(Simulation& simulation) const {
  Engine& engine = engine_of(simulation);
  std::map<int, Array> arrays;
  for (int number = 0; number < std::ssize(plan_.fields); ++number) {
    const FieldPlan& field = plan_.fields[number];
    if (field.contents && !field.contents->empty()) arrays.emplace(number, allocate_for(plan_, field));
    if (!field.contents && field.is_list() && !field.written)
      arrays.emplace(number, engine.own_array(engine.number_of(field.field)));
  }
  for (const PointLists& lists : plan_.points) {
    const auto& positions = engine.positions().at(lists.points.identity()).second;
    for (const auto& [number, array] : point_arrays(plan_, lists, *positions)) arrays.emplace(number, array);
  }
  return arrays;
}

void ForwardRun::check_lists_stay(Simulation& simulation) const {
  for (const auto& [number, stamp] : stamps_) {
    if (storage_of(lists_.at(number)).written_since(stamp))
      fail("cannot differentiate a Program whose call changes the list ", quote(plan_.fields[number].field.name()));
  }
  for (const auto& [points, positions] : positions_) {
    if (*engine_of(simulation).positions().at(points.identity()).second != *positions)
      fail("cannot differentiate a Program whose call moves the points ", quote(points.name()));
  }
}

void ForwardRun::watch_lists(Simulation& simulation) {
  for (const auto& [number, array] : lists_) stamps_[number] = storage_of(array).stamp();
  positions_.clear();
  for (const PointLists& lists : plan_.points)
    positions_.push_back(engine_of(simulation).positions().at(lists.points.identity()));
}

bool ForwardRun::follow(Simulation& simulation) {
  const std::map<int, Array> now = arrays_of_lists(simulation);
  const auto fits = [&](const auto& entry) {
    const Array& old = lists_.at(entry.first);
    return plan_.fields[entry.first].contents ? old.shape() == entry.second.shape() : old == entry.second;
  };
  const auto has_same_cells = [&](const Field& field) {
    const FieldPlan& theirs = simulation.plan().fields[simulation.plan().number_of(field)];
    const FieldPlan& own = plan_.fields[plan_.number_of(field)];
    return own.interior == theirs.interior && own.ghost == theirs.ghost;
  };
  if (!std::ranges::all_of(now, fits) || !std::ranges::all_of(simulation.fields(), has_same_cells)) return false;
  for (const auto& [number, array] : now) lists_.at(number).copy_from(array);
  watch_lists(simulation);
  return true;
}

std::vector<std::pair<Field, Array>> ForwardRun::lists() const {
  std::vector<std::pair<Field, Array>> arrays;
  arrays.reserve(lists_.size());
  for (const auto& [number, array] : lists_) arrays.emplace_back(mirrors_[number], array);
  return arrays;
}

Field ForwardRun::field_like(int field, std::string name, DType dtype, bool is_temporary) const {
  const FieldPlan& entry = plan_.fields[field];
  const Field& model = entry.field;
  FieldOptions options{.dtype = dtype, .components = model.options().components, .axes = model.options().axes};
  if (model.list()) return Field::per_index(std::move(name), mirrors_[plan_.number_of(*model.list())], options);
  if (entry.contents || !lies_on_grid(model, plan_.grid) || entry.interior != along_field(plan_.grid.whole(), model)) {
    options.shape = entry.interior.shape();
    options.origin = entry.interior.lower;
  }
  if (!is_temporary) return {std::move(name), model.rank(), options};
  options.tags = model.options().tags;
  return Field::temporary(std::move(name), model.rank(), options);
}

void ForwardRun::make_mirrors() {
  const auto name_of = [&](int number) {
    const FieldPlan& field = plan_.fields[number];
    return field.contents ? concat(field.field.name(), ' ', number) : field.field.name();
  };
  const int count = static_cast<int>(plan_.fields.size());
  for (int number = 0; number < count; ++number) {
    const FieldPlan& field = plan_.fields[number];
    const bool is_index_list = field.field.kind() == FieldKind::index_list;
    mirrors_.push_back(is_index_list ? Field::index_list(name_of(number), field.components(), field.dtype)
                                     : field.field);
  }
  for (int number = 0; number < count; ++number) {
    const FieldPlan& field = plan_.fields[number];
    // One that is copied around a period has ghosts of its own.
    const bool stays_temporary = field.has_inferred_bounds() && field.copied_around.none();
    if (field.field.kind() != FieldKind::index_list)
      mirrors_[number] = field_like(number, name_of(number), field.dtype, stays_temporary);
  }
}

const FlatKernel* ForwardRun::kernel_of(const Task& task) const {
  const auto found = kernels_.find(&task);
  return found == kernels_.end() ? nullptr : &found->second;
}

const PointFormula* ForwardRun::point_formula_of(const FlatKernel& kernel) const {
  const auto found = point_formulas_.find(&kernel);
  return found == point_formulas_.end() ? nullptr : &found->second;
}

void ForwardRun::flatten() {
  const auto add_point_formula = [&](const KernelTask& forward, const FlatKernel& kernel) {
    const auto points = std::ranges::find_if(declared_points_, [&](const DeclaredPoints& each) {
      return each.forward_list == forward.function.config().index_field;
    });
    if (points == declared_points_.end()) return;
    CreateKernelConfig config = forward.function.config();
    config.index_field = plan_.fields[points->by_cell.cells].field;
    KernelTask task{.function = {{points->formula}, config}, .label = forward.label, .dense = false};
    for (const PointAxis& axis : points->axes) {
      task.box.lower.push_back(axis.lower);
      task.box.upper.push_back(axis.upper);
    }
    find_accesses(plan_, task);
    point_formulas_.emplace(&kernel, PointFormula{{plan_, mirrors_, task},
                                                  points->axes,
                                                  points->by_cell,
                                                  points->by_point,
                                                  points->point,
                                                  forward.role == Role::receivers});
  };
  const std::function<void(const Block&)> visit = [&](const Block& block) {
    for (const Task& task : block) {
      if (const auto* scalar = task.as<ScalarTask>())
        in_order_.push_back(&kernels_.try_emplace(&task, plan_, *scalar).first->second);
      if (const auto* kernel = task.as<KernelTask>()) {
        in_order_.push_back(&kernels_.try_emplace(&task, plan_, mirrors_, *kernel).first->second);
        add_point_formula(*kernel, *in_order_.back());
      }
      if (const auto* call = task.as<CallTask>()) calls_.push_back(call);
      for_each_block(task, visit);
    }
  };
  std::ranges::for_each(blocks_, visit);
}

}  // namespace weft::detail::adjoint
