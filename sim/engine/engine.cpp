// Setting a Simulation up, and its arrays. Running it is in engine_runs.cpp.
#include "weft/sim/engine/engine.hpp"

#include <random>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/ir/program/stage_function.hpp"
#include "weft/jit/cpu/cpu_jit.hpp"
#include "weft/jit/own_jit.hpp"
#include "weft/plan/reference/declare_field.hpp"
#include "weft/runtime/gpu/gpu.hpp"
#include "weft/runtime/machine.hpp"
#include "weft/sim/engine/check_options.hpp"
#include "weft/sim/engine/given_order.hpp"
#include "weft/sim/engine/ranks.hpp"
#include "weft/sim/executors/gpu/block_pipeline.hpp"

namespace weft::detail {
namespace {

Placement placement_for(const SimulationOptions& options, const Grid& grid) {
  const Device device = device_among_ranks(grid, options.device);
  void* stream = device.is_host() ? nullptr : options.stream.value_or(Gpu::of(device).stream());
  return {device, stream, options.jit ? options.jit : own_jit(device.target())};
}

GivenArray geometry_of(const Field& field, const Array& array) {
  GivenArray given{field, array.dtype(), {array.origin(), array.origin()}, array.ghost(), array.components()};
  for (int axis = 0; axis < array.rank(); ++axis) given.interior.upper[axis] += array.shape()[axis];
  const std::optional<View>& foreign = storage_of(array).foreign_memory();
  given.strides = (foreign ? foreign->buffer() : storage_of(array).layout()).strides;
  return given;
}

bool exceeds_limit(PlanRequest request, const SimulationOptions& options) {
  if (!options.device_memory_limit || options.device.is_host()) return false;
  // These may be meant for the blocks.
  request.options.tile_shape = {};
  request.options.tile_steps.reset();
  const Plan plan = make_plan(request);
  std::int64_t bytes = 0;
  for (int number = 0; number < std::ssize(plan.fields); ++number) {
    const FieldPlan& field = plan.fields[number];
    if (field.storage != Storage::array || field.owner != number) continue;
    const auto given = std::ranges::find(options.arrays, field.field, &std::pair<Field, Array>::first);
    bytes += (given != options.arrays.end() ? given->second : allocate_for(plan, field)).bytes();
  }
  return bytes > *options.device_memory_limit;
}

auto entry_for(SimulationOptions& options, const Field& field) {
  return std::ranges::find(options.arrays, field, &std::pair<Field, Array>::first);
}

Box cells_of(const Box& elements, const FieldPlan& field) {
  Box cells = field.interior;
  for (int axis = 0; axis < field.rank(); ++axis)
    cells = with_range(cells, axis, elements.lower[axis], elements.upper[axis]);
  return cells;
}

std::uint64_t new_timeline() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>()(entropy);
}

}  // namespace

Engine::Engine(const Program& program, const Grid& grid, const SimulationOptions& options)
    : program_(program),
      grid_(grid),
      options_(options),
      placement_(placement_for(options, grid)),
      reduced_(own_symbol_name("result"), f64),
      timeline_(new_timeline()) {
  if (grid.sharing() != nullptr) {
    const Machine own = request_for(program).machine;
    shared_machine_ = {own.target, cpu_of_first(grid, own.cpu), gpu_of_first(grid, own.gpu)};
    local_processes_ = local_count_of_first(grid);
    shared_order_ = axis_order_of_first(grid, given_axis_order(options, grid.rank()));
    own_arrays_ = OwnArrays(grid, options);
  }
  main_ = plan_main(options_);
  grid_ = plan().grid;  // whose split is now settled
  for (int number = 0; number < std::ssize(plan().fields); ++number) {
    const FieldPlan& field = plan().fields[number];
    ghosts_.push_back(main_->arrays().is_given(number) ? users_ghosts(field) : undefined_ghosts(field));
    if (main_->arrays().is_given(number)) unshared_[number];
  }
  outside_.restart(*main_, ghosts_);
}

PlanRequest Engine::request_for(const Program& program) const {
  const std::optional<CpuOptimConfig>& overrides = options_.plan.cpu_optim;
  PlanRequest request{.program = program,
                      .grid = grid_,
                      .options = options_.plan,
                      .machine = machine_of(placement_.device),
                      .jit = placement_.jit,
                      .runs_own_code = placement_.jit != interpreter_jit(),
                      .addresses_rings = placement_.jit == cpu_jit()};
  if (overrides && overrides->threads) request.machine.cpu.threads = *overrides->threads;
  request.machine = shared_machine_.value_or(request.machine);
  request.local_processes = local_processes_;
  return request;
}

Index Engine::axis_order_for(const SimulationOptions& options) const {
  return shared_order_ ? *shared_order_ : given_axis_order(options, grid_.rank());
}

std::unique_ptr<Runner> Engine::plan_main(const SimulationOptions& options) {
  check_options(options, grid_);
  PlanRequest request = request_for(program_);
  request.axis_order = axis_order_for(options);
  request.checks_finite = checks_finite_;
  request.has_room = !options.device_memory_limit && !options.keep_on_device;
  for (int axis = 0; axis < limits::axes; ++axis) {
    if (options.ghost.fits_rank(limits::axes) || axis < grid_.rank()) request.least_ghost[axis] = options.ghost[axis];
    if (request.least_ghost[axis] < 0) fail("'ghost' must not be negative, but is ", request.least_ghost[axis]);
  }
  for (const auto& [field, array] : options.arrays) {
    GivenArray& given = request.arrays.emplace_back(geometry_of(field, array));
    // One process's part may be all of a field.
    const std::optional<int> old = main_ ? plan().find(field) : std::nullopt;
    if (old && plan().fields[*old].is_split() && plan().fields[*old].part == given.interior)
      given.part = given.interior;
    own_arrays_.describe(given);
  }
  auto runner = exceeds_limit(request, options) ? streaming_runner(request) : new_runner(request, placement_);
  check_options(options, runner->plan());
  for (const auto& [field, array] : options.arrays) runner->arrays().bind(runner->plan().number_of(field), array);
  return runner;
}

std::unique_ptr<Runner> Engine::new_runner(const PlanRequest& request, const Placement& placement) {
  // The blocks of a stream all have other cells.
  const bool is_steady = request.options.optimize && !request.streaming;
  const GpuUse use{.fixes_sizes = is_steady, .measures = is_steady && request.options.measure && request.has_room};
  return std::make_unique<Runner>(request, placement, symbols_,
                                  request.outer != nullptr ? Executables(applied_code_) : Executables(use));
}

std::unique_ptr<Runner> Engine::streaming_runner(PlanRequest request) {
  if (!pipeline_) pipeline_ = std::make_shared<BlockPipeline>(placement_.device, placement_.stream);
  request.streaming = Streaming{*options_.device_memory_limit, options_.stream_axis, cpu_jit()};
  return new_runner(request, {.jit = cpu_jit(), .pipeline = pipeline_});
}

void Engine::replan(SimulationOptions options) {
  std::unique_ptr<Runner> runner = plan_main(options);
  // An array that the user has a handle of must go on holding its field, so the plan has to make do with it.
  const std::size_t given = options.arrays.size();
  for (const FieldPlan& field : runner->plan().fields) {
    const std::optional<int> old = plan().find(field.field);
    const std::optional<Array> home = old ? main_->arrays().home(*old) : std::nullopt;
    if (home && home->ghost() != field.halo && entry_for(options, field.field) == options.arrays.end())
      options.arrays.emplace_back(field.field, *home);
  }
  if (options.arrays.size() > given) runner = plan_main(options);

  note_writes(outside_.take());
  GhostState ghosts;
  for (int number = 0; number < std::ssize(runner->plan().fields); ++number) {
    const FieldPlan& field = runner->plan().fields[number];
    const std::optional<int> old = plan().find(field.field);
    FieldArrays& arrays = runner->arrays();
    ghosts.push_back(undefined_ghosts(field));
    if (field.is_temporary() || !old || !main_->arrays().has_array(*old)) continue;
    const Array& array = main_->arrays().array(*old);
    if (arrays.is_given(number) ? array != arrays.array(number) : plan().fields[*old].part != field.part) continue;
    const bool is_in_order = plan().axis_order == runner->plan().axis_order;
    const bool stays = array.ghost() == field.halo && (is_in_order || main_->arrays().home(*old));
    if (!arrays.is_given(number))
      stays ? arrays.take_over(number, main_->arrays(), *old) : arrays.array(number).copy_from(array);
    if (main_->arrays().is_given(*old)) ghosts.back() = users_ghosts(field);
    for (std::size_t component = 0; component < std::min(ghosts.back().size(), ghosts_[*old].size()); ++component) {
      for (const auto& [cells, kind] : ghosts_[*old][component].zones()) ghosts.back()[component].assign(cells, kind);
    }
  }
  applied_.clear();
  options_ = std::move(options);
  main_ = std::move(runner);
  ghosts_ = std::move(ghosts);
  walls_ = {};
  unshared_.clear();
  unchecked_copies_.clear();
  for (int number = 0; grid_.sharing() != nullptr && number < std::ssize(ghosts_); ++number)
    unchecked_copies_.insert(number);
  outside_.restart(*main_, ghosts_);
}

int Engine::number_of(const Field& field) const {
  const std::optional<int> number = plan().find(field);
  if (field.kind() == FieldKind::temporary) {
    fail("the temporary ", quote(field.name()), " lives only within a step; declare it as a plain Field");
  }
  if (number) return *number;
  const bool has_namesake =
      std::ranges::any_of(plan().fields, [&](const FieldPlan& other) { return other.field.name() == field.name(); });
  fail("this Simulation has no field ", quote(field.name()),
       has_namesake ? ", but another of that name; pass the handle that its Program uses"
                    : "; use it in the Program, or pass an array for it in '.arrays'");
}

void Engine::set_step(std::int64_t step) {
  refuse_within_call("set_step");
  if (step < 0 || step > limits::coordinate)
    fail("'set_step' needs a count from 0 to ", limits::coordinate, ", but got ", step);
  symbols_.set_step(step);
  timeline_ = new_timeline();
  restart_step_ = step;
  torn_.restore_all();
}

void Engine::refuse_within_call(std::string_view what) const {
  if (call_ != nullptr) fail("the call ", quote(call_->task->call.name), " cannot use ", quote(what), " within a step");
}

void Engine::check_declared(int field, bool writes) const {
  if (call_ == nullptr) return;
  const CallTask& task = *call_->task;
  if (std::ranges::count(task.writes, field) > 0 || (!writes && std::ranges::count(task.reads, field) > 0)) return;
  fail("the call ", quote(task.call.name), writes ? " writes " : " uses ",
       quote(call_->runner->plan().fields[field].field.name()), ", but does not declare it; add it to its ",
       writes ? "'.writes'" : "'.reads' or '.writes'");
}

void Engine::set(const Symbol& symbol, Scalar value) {
  symbols_.slot(symbol).value = value;
  torn_.restore(symbol.identity());
  if (call_ != nullptr) set_by_calls_.try_emplace(symbol.identity(), symbol.name());
  is_between_steps_ = false;
}

void Engine::check_whole(std::string_view function) {
  together(grid_, [&] { torn_.check(function); });
  if (grid_.sharing() == nullptr) return;
  check_symbols_agree(plan(), symbols_);
  check_copies_agree(*main_, ghosts(), Fields::all, unchecked_copies_);
}

const GhostState& Engine::ghosts() {
  take_outside_writes();
  outside_.restart(*main_, known_ghosts());
  return known_ghosts();
}

void Engine::take_outside_writes() {
  unshared_.merge(outside_.take());
  const Writes writes = writes_of_all(grid_, unshared_);
  unshared_.clear();
  note_writes(writes);
  // A process that goes on and throws would interrupt those that are still gathering, and they would miss the writes.
  if (!writes.empty()) check_ranks_are_at(grid_, "the writes to its arrays");
  for (const auto& [field, write] : writes) {
    have_lists_changed_ = have_lists_changed_ || plan().fields[field].is_list();
    check_declared(field, true);
  }
}

void Engine::follow_lists() {
  const auto is_users_list = [](const FieldPlan& field) { return field.is_list() && !field.contents; };
  if (grid_.sharing() == nullptr || call_ != nullptr || std::ranges::none_of(plan().fields, is_users_list)) return;
  ghosts();
  if (!std::exchange(have_lists_changed_, false)) return;
  OwnArrays now(grid_, options_);
  if (now.has_same_lists(own_arrays_)) return;
  own_arrays_ = std::move(now);
  replan(options_);
}

void Engine::note_writes(const Writes& writes) {
  for (const auto& [number, write] : writes) {
    is_between_steps_ = false;
    const FieldPlan& field = plan().fields[number];
    FieldGhosts& ghosts = known_ghosts()[number];
    main_->arrays().is_given(number) && call_ == nullptr ? void(ghosts = users_ghosts(field)) : make_stale(ghosts);
    for (int component = 0; component < std::ssize(ghosts) && !write.set.empty(); ++component) {
      const Box all = with_component(grown(field.interior, field.ghost), field.field, component);
      for (const Box& elements : write.set) {
        if (intersects(elements, all))
          ghosts[component].replace(cells_of(elements, field), Ghosts::undefined, Ghosts::fixed);
      }
    }
    walls_.note(number, write.reaches_ghosts ? WallCheck::Change::filled : WallCheck::Change::maybe);
    if (grid_.sharing() != nullptr) unchecked_copies_.insert(number);
  }
}

void Engine::note_loaded(int field, FieldGhosts ghosts) {
  outside_.forget(field);
  known_ghosts()[field] = std::move(ghosts);
  walls_.note(field, WallCheck::Change::filled);
  is_between_steps_ = false;
  torn_.restore(plan().fields[field].field.identity());
  outside_.watch(*main_, field, known_ghosts()[field]);
}

Array Engine::array(const Field& field) {
  const std::optional<int> known = call_ != nullptr ? call_->runner->plan().find(field) : std::nullopt;
  const int number = known ? *known : number_of(field);
  check_declared(number, false);
  if (field.kind() == FieldKind::temporary) return call_->runner->arrays().array(number);
  const Array array = main_->arrays().hand_out(number);
  outside_.watch(*main_, number, known_ghosts()[number]);
  return array;
}

void Engine::bind(const Field& field, const Array& array) {
  refuse_within_call("bind");
  const int number = number_of(field);
  const FieldPlan& entry = plan().fields[number];
  const GivenArray given = geometry_of(field, array);
  GivenArray whole = given;
  if (given.interior == entry.part) whole.interior = entry.interior;
  check_fits(whole, entry.dtype);
  SimulationOptions options = options_;
  const auto old = entry_for(options, field);
  old != options.arrays.end() ? void(old->second = array) : void(options.arrays.emplace_back(field, array));
  for (int other = 0; other < std::ssize(plan().fields); ++other) {
    const bool is_held = other != number && main_->arrays().has_array(other) && main_->arrays().array(other) == array;
    if (!is_held || !(entry.written || plan().fields[other].written)) continue;
    fail("the array for ", quote(field.name()), " holds ", quote(plan().fields[other].field.name()),
         " already; release that field first");
  }
  // Deep halos are Weft's to fill only where the plan knows whose they are.
  if (given.interior != entry.part || given.ghost != entry.ghost || (entry.halo != entry.ghost && !entry.given) ||
      axis_order_for(options) != plan().axis_order || own_arrays_.has_own_rows(field)) {
    replan(std::move(options));
  } else {
    check_options(options, plan());
    options_ = std::move(options);
    main_->arrays().bind(number, array);
  }
  note_loaded(number_of(field), users_ghosts(plan().fields[number_of(field)]));
  unshared_[number_of(field)] = {};
}

void Engine::trade(const Field& field, ArraySlot& slot) {
  const int number = number_of(field);
  slot.array ? void(unshared_[number] = {}) : void(unshared_.erase(number));
  main_->arrays().trade(number, slot);
  note_loaded(number, undefined_ghosts(plan().fields[number]));
}

void Engine::release(const Field& field) {
  refuse_within_call("release");
  if (const std::optional<int> known = plan().find(field); known && field.kind() == FieldKind::temporary) {
    main_->arrays().drop(plan().fields[*known].owner);
    return;
  }
  const int number = number_of(field);
  if (const auto old = entry_for(options_, field); old != options_.arrays.end()) options_.arrays.erase(old);
  main_->arrays().drop(number);
  note_loaded(number, undefined_ghosts(plan().fields[number]));
  unshared_.erase(number);
}

}  // namespace weft::detail
