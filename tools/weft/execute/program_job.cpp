#include "tools/weft/execute/program_job.hpp"

#include <algorithm>
#include <iostream>

#include "tools/weft/modules/modules.hpp"
#include "weft/ir/formula/expr_node.hpp"
#include "weft/ir/physical/locations.hpp"
#include "weft/ir/program/statement_node.hpp"
#include "weft/sim/engine/engine.hpp"

namespace weft::tool {
namespace {

std::vector<Symbol> symbols_in(const Expr& formula) {
  std::vector<Symbol> symbols;
  for (const Expr& expr : detail::post_order({&formula, 1})) {
    if (expr.node().op == detail::Op::input) symbols.push_back(expr.node().as<Symbol>());
  }
  return symbols;
}

bool reads_fields(const Expr& formula) {
  return std::ranges::any_of(detail::post_order({&formula, 1}),
                             [](const Expr& expr) { return expr.node().op == detail::Op::load; });
}

/// The number of steps, from step 0, for which the store has an element of its own, if the step is one of its indices.
std::optional<std::int64_t> room_in_steps(const detail::Body& body, const detail::Store& store,
                                          const detail::FieldPlan& field) {
  for (int axis = 0; axis < field.field.rank() && store.condition == detail::no_node; ++axis) {
    const detail::Subscript& index = body.places[store.place].subscripts[axis];
    if (index.dynamic == detail::no_node || index != detail::Subscript{.dynamic = index.dynamic}) continue;
    if (body[index.dynamic].op != detail::Op::input) continue;
    const std::optional<Symbol>& symbol = body.inputs[body[index.dynamic].index()].symbol;
    if (symbol && symbol->same_as(detail::time_step_symbol())) return field.interior.upper[axis] + field.ghost[axis];
  }
  return std::nullopt;
}

void note_about(std::vector<std::string> names, std::string_view of_one, std::string_view of_several) {
  std::ranges::transform(names, names.begin(), [](const std::string& name) { return quote(name); });
  if (!names.empty())
    std::cerr << fmt::format("note: {} {}\n", fmt::join(names, ", "), names.size() == 1 ? of_one : of_several);
}

}  // namespace

ProgramJob::ProgramJob(const Subject& subject, const Request& request, Purpose purpose, ProgramJob* earlier)
    : subject_(subject), purpose_(purpose), uses_(subject.uses()) {
  constexpr std::int64_t timed_steps = 32;  // enough for time tiles to show
  if (request.ghost)
    fail("--ghost is for a kernel; a Program gets the ghosts that it reads, and 'fill_ghosts' fills them");
  const Script& script = subject.script();
  const Inputs inputs(subject, request.inputs, 0);
  const bool restarts = !request.restart.empty();
  size_ = earlier != nullptr ? earlier->size() : size_for(subject, inputs, purpose);
  steps_ = request.steps.value_or(purpose == Purpose::timing ? timed_steps : 1);
  const Grid grid(size_, script.grid);
  simulation_ =
      subject.simulation(is_shared() ? ranks()->distribute(grid) : grid,
                         {.device = subject.device(), .arrays = lists_for(inputs, earlier), .plan = script.plan});

  if (earlier == nullptr) check_used(request, inputs);
  if (!restarts) check_points(inputs);
  set_points(inputs, false);
  set_symbols(inputs, restarts || earlier != nullptr);
  set_condition_symbols(request, inputs);
  if (!restarts && purpose == Purpose::results) check_missing_fields(inputs, earlier);
  clear_fields(inputs);
  set_given_fields(inputs, false);
  if (restarts) restart(request, inputs);
  if (earlier != nullptr) go_on_from(*earlier);
}

const detail::FieldPlan& ProgramJob::plan_of(const Field& field) const {
  return simulation_->plan().fields[simulation_->plan().number_of(field)];
}

std::optional<Array> ProgramJob::array_named(const std::string& name) {
  const std::vector<Field> all = simulation_->fields();
  const auto field = std::ranges::find(all, name, &Field::name);
  return field != all.end() ? std::optional(array(*field)) : std::nullopt;
}

Lists ProgramJob::lists_for(const Inputs& inputs, ProgramJob* earlier) const {
  Lists lists = inputs.lists(subject_.program().config().default_dtype.value_or(f64));
  const auto is_known = [&](const Field& field) {
    return std::ranges::count(lists, field, &Lists::value_type::first) > 0;
  };
  for (const Field& field : subject_.script().fields) {
    const std::optional<Array> rows =
        earlier != nullptr && has_rows(field) ? earlier->array_named(field.name()) : std::nullopt;
    if (rows && !is_known(field)) lists.emplace_back(field, *rows);
  }
  // The fields beside a list take their rows from it.
  for (const auto& [field, zeros] : subject_.with_all_lists(lists)) {
    const auto is_among = [&used = field](const std::vector<Field>& fields) {
      return std::ranges::count(fields, used) > 0;
    };
    if (is_known(field) || !(is_among(uses_.in) || is_among(uses_.inout) || is_among(uses_.out))) continue;
    if (!field.list() || !is_known(*field.list())) refuse_missing(field.list().value_or(field));
    lists.emplace_back(field, zeros);
  }
  return lists;
}

void ProgramJob::check_used(const Request& request, const Inputs& inputs) const {
  std::vector<std::string> names;
  for (const Field& field : simulation_->fields()) names.push_back(field.name());
  for (const Symbol& symbol : simulation_->symbols()) names.push_back(symbol.name());
  for (const detail::PointLists& lists : simulation_->plan().points) names.push_back(lists.points.name());
  if (const std::optional<Expr> until = run_options(request).until) {
    for (const Symbol& symbol : symbols_in(*until)) names.push_back(symbol.name());
  }
  inputs.check_used(names);
}

RunOptions ProgramJob::run_options(const Request& request) const {
  RunOptions options{.check_finite = request.check_finite};
  if (!request.until.empty()) options.until = detail::text::as<Expr>(subject_.evaluate("--until", request.until));
  return options;
}

void ProgramJob::complete_symbols(const Expr& formula) {
  for (const Symbol& symbol : symbols_in(formula)) {
    for (const auto& [preset, value] : subject_.script().values) {
      if (preset.same_as(symbol) && !simulation_->has_value(symbol)) simulation_->set(symbol, value);
    }
  }
}

void ProgramJob::set_symbols(const Inputs& inputs, bool may_lack_values) {
  for (const detail::SymbolPlan& symbol : std::vector(simulation_->plan().symbols)) {
    if ((may_lack_values || !symbol.is_input) && !inputs.value(symbol.symbol, symbol.dtype)) continue;
    simulation_->set(symbol.symbol, value_for(inputs, symbol.symbol, symbol.dtype, purpose_));
  }
}

void ProgramJob::set_condition_symbols(const Request& request, const Inputs& inputs) {
  const std::optional<Expr> until = run_options(request).until;
  for (const Symbol& symbol : until ? symbols_in(*until) : std::vector<Symbol>{}) {
    const std::optional<Scalar> value = inputs.value(symbol, symbol.dtype().value_or(f64));
    if (value && !simulation_->has_value(symbol)) simulation_->set(symbol, *value);
  }
}

void ProgramJob::set_points(const Inputs& inputs, bool only_given) {
  std::vector<Points> used;
  for (const detail::PointLists& lists : simulation_->plan().points) {
    if (std::ranges::count(used, lists.points) == 0) used.push_back(lists.points);
  }
  for (const Points& points : used) {
    if (only_given && !inputs.gives(points.name())) continue;
    const auto found = std::ranges::find(inputs.positions(), points, &std::pair<Points, Positions>::first);
    if (found != inputs.positions().end()) simulation_->set(points, found->second);
  }
}

void ProgramJob::check_points(const Inputs& inputs) const {
  for (const detail::PointLists& lists : simulation_->plan().points) {
    if (std::ranges::count(inputs.positions(), lists.points, &std::pair<Points, Positions>::first) > 0) continue;
    const std::string& name = lists.points.name();
    fail("the points ", quote(name), " have no positions; give ", name, "=FILE.csv, a .npy file, or '", name,
         "={{x, y}, ...}'");
  }
}

void ProgramJob::check_missing_fields(const Inputs& inputs, ProgramJob* earlier) const {
  std::vector<std::string> zeros;
  for (const Field& field : simulation_->fields()) {
    if (inputs.gives(field.name()) || (earlier != nullptr && earlier->array_named(field.name()))) continue;
    if (std::ranges::count(uses_.in, field) > 0) refuse_missing(field);
    if (std::ranges::count(uses_.inout, field) > 0) zeros.push_back(field.name());
  }
  note_about(zeros, "starts as zeros", "start as zeros");
}

/// Zeros tell the Simulation that the ghosts have values. Those of a file have none. Nor have those of a swap partner
/// that is not given, whose zeros would replace the other's fixed values in every second step.
void ProgramJob::clear_fields(const Inputs& inputs) {
  for (const Field& field : simulation_->fields()) {
    const DType type = plan_of(field).dtype;
    const bool is_given = inputs.gives(field.name());
    const bool has_ghosts = purpose_ == Purpose::timing || (!is_given && !plan_of(field).rotated);
    if (has_ghosts && !has_rows(field)) simulation_->fill(field, cast(type, 0), Region::All);
    if (purpose_ == Purpose::timing && !is_given && field.kind() != FieldKind::index_list)
      fill_at_random(array(field), simulation_->plan().number_of(field));
  }
}

void ProgramJob::set_field(const Field& field, const Inputs& inputs) {
  const DType type = plan_of(field).dtype;
  if (const std::optional<DataFile> file = inputs.file(field); file && is_shared() && !has_rows(field)) {
    if (!file->array.empty() && file->array != field.name()) {
      fail("among ranks, an archive's array must have the name of its field; save ", quote(file->array), " as ",
           quote(field.name()), ", or as a .npy file");
    }
    files_for("a field's file among ranks").load_npy(file->path, *simulation_, field);
  } else if (const std::optional<Array> loaded = inputs.array(field, type)) {
    if (has_rows(field)) {
      if (array(field) != *loaded) simulation_->bind(field, *loaded);
    } else if (loaded->shape() == plan_of(field).interior.shape()) {
      array(field).copy_from(*loaded);
    } else {
      fail("field ", quote(field.name()), " has the shape ", plan_of(field).interior.shape(), ", but ",
           quote(file->path), " has ", loaded->shape());
    }
  } else if (const Expr formula = *inputs.formula(field, type);
             reads_fields(formula) || detail::has_locations({&formula, 1})) {
    for (const auto& [symbol, value] : inputs.values()) {
      if (!simulation_->has_value(symbol)) simulation_->set(symbol, value);
    }
    simulation_->fill(field, formula, reads_fields(formula) ? Region::Interior : Region::All);
  } else {
    std::vector<std::pair<Symbol, Scalar>> values = inputs.values();
    for (const Symbol& symbol : symbols_in(formula)) {
      if (simulation_->step() == 0 || inputs.gives(symbol.name()) || !simulation_->has_value(symbol)) continue;
      std::erase_if(values, [&](const auto& entry) { return entry.first.same_as(symbol); });
      values.emplace_back(symbol, simulation_->scalar(symbol));
    }
    if (!has_rows(field)) simulation_->fill(field, cast(type, 0), Region::All);
    fill_array(array(field), formula, values);
  }
}

/// Formulas of other fields come last, in the order of the command line.
void ProgramJob::set_given_fields(const Inputs& inputs, bool only_constants) {
  std::vector<Field> given;
  const std::vector<Field> all = simulation_->fields();
  for (const std::string& name : inputs.names()) {
    const auto field = std::ranges::find(all, name, &Field::name);
    if (field != all.end() && !(only_constants && holds_state(*field, inputs))) given.push_back(*field);
  }
  std::ranges::stable_partition(given, [&](const Field& field) {
    const std::optional<Expr> formula = inputs.formula(field, plan_of(field).dtype);
    return !formula || !reads_fields(*formula);
  });
  for (const Field& field : given) set_field(field, inputs);
}

void ProgramJob::assign(const Request& request) {
  const Inputs inputs(subject_, request.inputs, 0);
  check_used(request, inputs);
  for (const auto& [symbol, value] : inputs.values()) {
    const std::vector<detail::SymbolPlan>& known = simulation_->plan().symbols;
    const auto entry =
        std::ranges::find_if(known, [&own = symbol](const auto& other) { return other.symbol.same_as(own); });
    if (inputs.gives(symbol.name()))
      simulation_->set(symbol, entry != known.end() ? *inputs.value(symbol, entry->dtype) : value);
  }
  set_condition_symbols(request, inputs);
  set_points(inputs, true);
  set_given_fields(inputs, false);
}

/// The same command line restarts a run: what the Program changes comes from the checkpoint.
void ProgramJob::restart(const Request& request, const Inputs& inputs) {
  files_for("--restart")
      .load_checkpoint(request.restart, *simulation_,
                       {.add_fields = request.add_fields, .drop_fields = request.drop_fields});
  std::vector<std::string> overruled;
  for (const auto& [symbol, value] : inputs.values()) {
    if (is_assigned(symbol)) {
      if (inputs.gives(symbol.name())) overruled.push_back(symbol.name());
    } else if (inputs.gives(symbol.name())) {
      simulation_->set(symbol, value);
    } else if (simulation_->has_value(symbol)) {
      // An edit of the text's value would otherwise be passed over in silence.
      const Scalar saved = simulation_->scalar(symbol);
      if (saved != value.cast(saved.dtype())) overruled.push_back(symbol.name());
    }
  }
  for (const Field& field : simulation_->fields()) {
    if (inputs.gives(field.name()) && holds_state(field, inputs)) overruled.push_back(field.name());
  }
  set_points(inputs, true);
  set_given_fields(inputs, true);
  if (!request.add_fields) note_about(overruled, "comes from the checkpoint", "come from the checkpoint");
}

void ProgramJob::go_on_from(ProgramJob& earlier) {
  detail::engine_of(*earlier.simulation_).check_whole("run");
  for (const Field& field : simulation_->fields()) {
    const std::optional<Array> old = earlier.array_named(field.name());
    if (!old || has_rows(field)) continue;
    const Array own = array(field);
    if (old->dtype() != own.dtype() || old->shape() != own.shape() || old->components() != own.components()) {
      fail("field ", quote(field.name()),
           " now has another type or shape than in the Simulation; use ':undo', or start ", "anew with ':run'");
    }
    own.copy_from(*old);
  }
  for (const auto& [name, value] : earlier.results()) {
    for (const Symbol& symbol : simulation_->symbols()) {
      if (symbol.name() == name) simulation_->set(symbol, value);
    }
  }
  simulation_->set_step(earlier.simulation_->step());
}

void ProgramJob::check_room_for(std::int64_t steps) const {
  // What lies in a branch or a loop may never run.
  for (const detail::Task& task : simulation_->plan().reference) {
    const auto* kernel = task.as<detail::KernelTask>();
    if (kernel == nullptr || kernel->box.empty()) continue;
    const detail::Body& body = kernel->function.body();
    for (const detail::Store& store : body.stores) {
      const Field& field = body.fields[body.places[store.place].field].field;
      const std::optional<std::int64_t> room = room_in_steps(body, store, plan_of(field));
      if (!room || steps == 0 || simulation_->step() + steps <= *room) continue;
      fail(quote(field.name()), " has room for ", *room, " steps, but the run would reach ",
           simulation_->step() + steps, "; declare it with a longer shape, or take fewer steps");
    }
  }
}

void ProgramJob::start() {
  // Traces have room for so many steps only.
  if (purpose_ == Purpose::timing && simulation_->step() > 0) simulation_->set_step(0);
  simulation_->run(steps_);
}

std::vector<std::pair<Field, bool>> ProgramJob::fields() const {
  std::vector<std::pair<Field, bool>> result;
  for (const Field& field : simulation_->fields()) result.emplace_back(field, is_written(field));
  return result;
}

/// Filling its ghosts does not count.
bool ProgramJob::is_written(const Field& field) const {
  bool found = plan_of(field).rotated;
  detail::for_each_task<detail::KernelTask>(simulation_->plan().reference, [&](const detail::KernelTask& task) {
    for (const detail::FieldUse& use : task.function.body().fields)
      found |= !task.halo && use.written && use.field == field;
  });
  return found;
}

/// Whether the Program changes the field, or something that its formula on the command line uses.
bool ProgramJob::holds_state(const Field& field, const Inputs& inputs) const {
  if (is_written(field)) return true;
  const std::optional<Expr> formula = inputs.formula(field, plan_of(field).dtype);
  return formula && std::ranges::any_of(detail::post_order({&*formula, 1}), [&](const Expr& expr) {
           const detail::ExprNode& node = expr.node();
           if (node.op == detail::Op::load) return is_written(node.as<detail::LoadOf>().field);
           return node.op == detail::Op::input &&
                  (is_assigned(node.as<Symbol>()) || node.as<Symbol>().same_as(detail::time_step_symbol()));
         });
}

bool ProgramJob::is_assigned(const Symbol& symbol) const {
  bool found = false;
  const detail::Block& step = simulation_->plan().reference;
  detail::for_each_task<detail::ScalarTask>(step, [&](const auto& task) { found |= task.symbol.same_as(symbol); });
  detail::for_each_task<detail::KernelTask>(step, [&](const detail::KernelTask& task) {
    for (const detail::Reduction& reduction : task.function.body().reductions)
      found |= reduction.symbol && reduction.symbol->same_as(symbol);
  });
  return found;
}

std::vector<std::pair<std::string, Scalar>> ProgramJob::results() const {
  std::vector<std::pair<std::string, Scalar>> found;
  for (const Symbol& symbol : simulation_->symbols()) {
    if (is_assigned(symbol) && simulation_->has_value(symbol))
      found.emplace_back(symbol.name(), simulation_->scalar(symbol));
  }
  return found;
}

}  // namespace weft::tool
