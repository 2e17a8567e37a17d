// The checks and plans of a gradient.
#include <algorithm>

#include "weft/dsl/adjoint/flat_body.hpp"
#include "weft/dsl/adjoint/gradient_run.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/runtime/machine.hpp"
#include "weft/sim/engine/engine.hpp"
#include "weft/sim/engine/ranks.hpp"

namespace weft::detail::adjoint {
namespace {

/// The other half is for the fields and their adjoints.
std::int64_t half_of_memory(const Engine& engine) {
  const Plan& plan = engine.plan();
  const Machine machine = machine_of(engine.placement().device);
  if (engine.placement().device.is_host() || plan.streams)
    return machine.cpu.memory_bytes / peers_of(plan.grid).local_count() / 2;
  return std::min(machine.gpu.memory_bytes, engine.options().device_memory_limit.value_or(machine.gpu.memory_bytes)) /
         2;
}

PerAxis per_axis(const Index& layers, int rank) {
  const bool fits_grid =
      std::all_of(layers.begin() + rank, layers.end(), [](std::int64_t count) { return count == 0; });
  return fits_grid ? PerAxis(std::vector(layers.begin(), layers.begin() + rank)) : PerAxis(std::ranges::max(layers));
}

}  // namespace

GradientRun::GradientRun(Simulation& simulation, std::int64_t steps, std::vector<Expr> objectives,
                         GradientOptions options)
    : simulation_(simulation), steps_(steps), objectives_(std::move(objectives)), options_(std::move(options)) {
  if (steps < 0 || steps > limits::coordinate)
    fail("a gradient needs from 0 to ", limits::coordinate, " steps, but got ", steps);
  if (options_.fields.empty() && options_.symbols.empty())
    fail("a gradient needs something to differentiate by; list it in '.fields' or '.symbols'");
  if (options_.memory_limit && *options_.memory_limit < 0)
    fail("'memory_limit' must be a number of bytes, but is ", *options_.memory_limit);
  for (const Field& field : options_.fields) {
    const DType type = simulation.plan().fields[engine_of(simulation).number_of(field)].dtype;
    if (!is_float(type))
      fail("cannot differentiate by ", quote(field.name()), ", which holds ", type, "; it needs floats");
  }
}

void GradientRun::check_options() const {
  const std::vector<SymbolPlan>& symbols = forward_->plan().symbols;
  for (const Symbol& symbol : options_.symbols) {
    const auto entry =
        std::ranges::find_if(symbols, [&](const SymbolPlan& each) { return each.symbol.same_as(symbol); });
    if (entry == symbols.end()) {
      fail("cannot differentiate by the symbol ", quote(symbol.name()),
           ", which neither the Program nor the objective uses; pass the handle that their formulas hold");
    }
    if (!is_float(entry->dtype))
      fail("cannot differentiate by ", quote(symbol.name()), ", which holds ", entry->dtype, "; it needs a float");
  }
  for (const auto& [name, function] : options_.calls) {
    if (std::ranges::none_of(forward_->calls(),
                             [&, &name = name](const CallTask* task) { return task->call.name == name; }))
      fail("'calls' has an adjoint for ", quote(name), ", but the Program has no call of that name");
  }
}

Simulation GradientRun::simulation_of(const Program& program) const {
  SimulationOptions options = engine_of(simulation_).options();
  options.arrays = forward_->lists();
  options.ghost = per_axis(forward_->least_ghost(), simulation_.grid().rank());
  options.groups.clear();
  options.keep_on_device.reset();
  if (options.plan.tile_steps || !options.plan.tile_shape.empty()) {
    try {
      return {program, simulation_.grid(), options};
    } catch (const Error&) {
      // The tiles were meant for the forward step, and may have nothing to act on here.
      options.plan.tile_steps.reset();
      options.plan.tile_shape = {};
    }
  }
  return {program, simulation_.grid(), options};
}

void GradientRun::plan() {
  planned_.reset();
  const Grid& grid = simulation_.grid();
  const int ranks = peers_of(grid).count();
  auto programs = std::make_unique<DerivedPrograms>(simulation_, *forward_, options_, 1, rooms_);
  const bool records = !programs->tape.fields().empty() && steps_ > 0;
  MemoryNeeds needs{0, programs->tape.bytes() / ranks, programs->tape.most_steps()};
  for (const int number : forward_->state()) {
    const FieldPlan& field = forward_->plan().fields[number];
    needs.state_bytes += extent_of(field).cells() * field.components() * size_of(field.dtype) / ranks;
  }
  const std::int64_t limit =
      -largest_among_ranks(grid, -options_.memory_limit.value_or(half_of_memory(engine_of(simulation_))));
  if (records && limit < needs.state_bytes) {
    fail("a 'memory_limit' of ", limit, " bytes has no room for the state that the run starts from; raise it to ",
         needs.state_bytes, " or more");
  }
  const CheckpointSchedule schedule(steps_, needs, limit);
  if (records && schedule.tape_steps > 1)
    programs = std::make_unique<DerivedPrograms>(simulation_, *forward_, options_, schedule.tape_steps, rooms_);
  const DerivedPrograms& derived = *programs;
  planned_.emplace(
      Planned{std::move(programs), schedule, records ? std::optional(simulation_of(derived.recording)) : std::nullopt,
              simulation_of(derived.seeding), simulation_of(derived.reverse), simulation_of(derived.closing)});
  planned_->plan = std::make_shared<Plan>(planned_->reverse.plan());
  if (records) share_tapes();
}

void GradientRun::share_tapes() {
  Runner& recording = engine_of(*planned_->recording).runner();
  for (const Field& tape : planned_->programs->tape.fields()) {
    const std::optional<SharedArray> read = array_in(planned_->reverse, tape);
    if (!read) continue;
    const int number = recording.plan().number_of(tape);
    const FieldPlan& written = recording.plan().fields[number];
    const bool fits = written.part == read->plan->fields[read->field].part &&
                      read->array.box().contains(grown(written.part, written.halo));
    if (largest_among_ranks(simulation_.grid(), fits ? 0 : 1) == 0) {
      recording.arrays().lend(number, read->array);
    } else {
      planned_->unshared_tapes.push_back(tape);
    }
  }
}

}  // namespace weft::detail::adjoint
