// The runs of a gradient. Its checks and plans are in gradient_plans.cpp.
#include "weft/dsl/adjoint/gradient_run.hpp"

#include <algorithm>

#include "weft/sim/engine/engine.hpp"
#include "weft/sim/engine/ranks.hpp"
#include "weft/sim/engine/run_then.hpp"

namespace weft::detail::adjoint {
namespace {

/// The first of the Simulations that has the field.
std::optional<SharedArray> array_in_any(const std::vector<Simulation*>& simulations, const Field& field) {
  for (Simulation* simulation : simulations) {
    if (simulation->plan().find(field)) return array_in(*simulation, field);
  }
  return std::nullopt;
}

void trust_all_ghosts(Simulation& simulation) {
  for (const Field& field : simulation.fields()) trust_ghosts(simulation, simulation.plan().number_of(field));
}

}  // namespace

Gradients GradientRun::run() {
  std::optional<Gradients> gradients;
  together(simulation_.grid(), [&] {
    Engine& engine = engine_of(simulation_);
    engine.refuse_within_call("differentiate");
    // Whatever plans the Simulation anew does so before states are taken from it.
    simulation_.run(0);
    engine.get_ready(simulation_, steps_);
    const bool is_same_simulation = engine.claims().contains(claim_.lock());
    if (!is_same_simulation || !forward_->follow(simulation_)) {
      claim_.reset();
      planned_.reset();
      rooms_.clear();
      forward_ = std::make_unique<ForwardRun>(simulation_, objectives_);
      check_options();
      claim_ = *engine.claims().insert(std::make_shared<bool>()).first;
    }
    const auto until_the_tape_fits = [&] {
      if (!planned_) plan();
      while (!attempt()) {
        planned_->checkpoints.front().restore(simulation_, *forward_, true);
        now_.reset();
        plan();
      }
      gradients = close();
    };
    run_then(until_the_tape_fits, [&] {
      if (now_ && now_->has_left_last_state) planned_->last_state->restore(simulation_, *forward_, true);
      now_.reset();
    });
  });
  return *gradients;
}

bool GradientRun::attempt() {
  const CheckpointSchedule& schedule = planned_->schedule;
  Attempt& now = now_.emplace(Attempt{.first_step = simulation_.step(), .all_steps = 2 * steps_});
  if (planned_->recording) {
    now.all_steps += steps_ + (advances_to_reverse(schedule.segments, schedule.checkpoints) - (schedule.segments - 1)) *
                                  schedule.tape_steps;
  }
  now.is_paced = largest_among_ranks(simulation_.grid(), options_.progress != nullptr ? 1 : 0) > 0;
  if (options_.progress != nullptr) now.progress.emplace(*options_.progress, steps_);

  const State start(simulation_, *forward_, all_fields(*forward_));
  start.load_into(planned_->closing, *forward_);
  planned_->closing.set_step(std::max<std::int64_t>(start.step - 1, 0));
  start.load_into(planned_->reverse, *forward_);
  planned_->reverse.set_step(0);
  planned_->reverse.set(planned_->programs->last_step, start.step + steps_ - 1);
  if (!planned_->recording) {
    finish_forward_run();
    run_steps(planned_->reverse, steps_, now.reverse_steps);
    return true;
  }
  start.load_into(*planned_->recording, *forward_);
  trust_all_ghosts(*planned_->recording);
  keep_checkpoint(0);
  return reverse_segments(0, schedule.segments, 0);
}

/// The checkpoint holds the start of the first, where the user's Simulation stands too.
bool GradientRun::reverse_segments(std::int64_t first, std::int64_t end, std::size_t checkpoint) {
  const CheckpointSchedule& schedule = planned_->schedule;
  for (bool is_at_start = true; end - first > 1; is_at_start = false) {
    const std::int64_t middle =
        first + next_checkpoint(end - first, schedule.checkpoints - static_cast<std::int64_t>(checkpoint));
    if (!is_at_start) {
      keep_last_state();
      planned_->checkpoints[checkpoint].restore(simulation_, *forward_, false);
    }
    run_steps(simulation_, schedule.start_of(middle) - schedule.start_of(first), now_->forward_steps);
    if (end - middle > 1) keep_checkpoint(checkpoint + 1);
    const bool fits = end - middle > 1 ? reverse_segments(middle, end, checkpoint + 1)
                                       : reverse_segment(middle, State(simulation_, *forward_, forward_->state()));
    if (!fits) return false;
    end = middle;
  }
  return reverse_segment(first, planned_->checkpoints[checkpoint]);
}

bool GradientRun::reverse_segment(std::int64_t segment, const State& start) {
  const std::int64_t steps = planned_->schedule.start_of(segment + 1) - planned_->schedule.start_of(segment);
  if (!record(start, steps)) return false;
  for (const Field& tape : planned_->unshared_tapes)
    transfer(*array_in(planned_->reverse, tape), *array_in(*planned_->recording, tape));
  run_steps(planned_->reverse, steps, now_->reverse_steps);
  return true;
}

bool GradientRun::record(const State& start, std::int64_t steps) {
  Simulation& recording = *planned_->recording;
  start.load_into(recording, *forward_);
  if (!now_->has_finished) finish_forward_run();
  if (!forward_->calls().empty()) {
    keep_last_state();
    engine_of(simulation_).symbols().set_others(forward_->plan().symbols, start.other_symbols);
  }
  for (const auto& [loop, most] : planned_->programs->most_passes) recording.set(most, 0);
  run_steps(recording, steps, now_->forward_steps);
  bool fits = true;
  for (const auto& [loop, most] : planned_->programs->most_passes) {
    const auto passes = recording.get<std::int64_t>(most);
    if (passes <= rooms_.at(loop)) continue;
    rooms_.at(loop) = std::min(loop->count, passes + passes / 2);
    fits = false;
  }
  return fits;
}

void GradientRun::run_steps(Simulation& simulation, std::int64_t steps, std::int64_t& count) {
  constexpr std::int64_t steps_between_reports = 64;
  for (std::int64_t left = steps; left > 0;) {
    const std::int64_t stretch = now_->is_paced ? std::min(left, steps_between_reports) : left;
    simulation.run(stretch);
    left -= stretch;
    count += stretch;
    if (!now_->progress) continue;
    simulation.synchronize();
    const double share =
        static_cast<double>(now_->forward_steps + now_->reverse_steps) / static_cast<double>(now_->all_steps);
    const auto done = std::min(static_cast<std::int64_t>(share * static_cast<double>(steps_)), steps_ - 1);
    if (now_->reverse_steps == steps_ || done > 0)
      now_->progress->report(now_->reverse_steps == steps_ ? steps_ : done);
  }
}

void GradientRun::keep_checkpoint(std::size_t number) {
  std::vector<State>& checkpoints = planned_->checkpoints;
  const State state(simulation_, *forward_, forward_->state());
  number < checkpoints.size() ? void(checkpoints[number] = state.copy(&checkpoints[number]))
                              : checkpoints.push_back(state.copy(nullptr));
}

void GradientRun::keep_last_state() {
  if (now_->has_left_last_state) return;
  std::optional<State>& kept = planned_->last_state;
  kept = State(simulation_, *forward_, written_fields(*forward_)).copy(kept ? &*kept : nullptr);
  now_->has_left_last_state = true;
}

void GradientRun::finish_forward_run() {
  run_steps(simulation_, now_->first_step + steps_ - simulation_.step(), now_->forward_steps);
  now_->has_finished = true;
  forward_->check_lists_stay(simulation_);
  for (const Expr& objective : objectives_) now_->value += simulation_.sum(objective);
  State(simulation_, *forward_, all_fields(*forward_)).load_into(planned_->seeding, *forward_);
  start_adjoints(planned_->seeding, {});
  planned_->seeding.run();
  start_adjoints(planned_->reverse, {&planned_->seeding});
}

/// Each adjoint comes from the first of the sources that has it, or else is 0.
void GradientRun::start_adjoints(Simulation& simulation, const std::vector<Simulation*>& sources) {
  const Adjoints& adjoints = planned_->programs->adjoints;
  for (const auto& [number, field] : adjoints.fields()) {
    if (!simulation.plan().find(field)) continue;
    simulation.release(field);
    if (const auto source = array_in_any(sources, field)) transfer(*array_in(simulation, field), *source);
  }
  for (const Symbol& symbol : adjoints.symbols())
    engine_of(simulation)
        .set(symbol, sources.empty() ? Scalar(0.0) : *engine_of(*sources.front()).symbols().find(symbol));
  trust_all_ghosts(simulation);
}

Gradients GradientRun::close() {
  std::vector<Simulation*> sources{&planned_->reverse, &planned_->seeding};
  start_adjoints(planned_->closing, sources);
  planned_->closing.run();
  sources.insert(sources.begin(), &planned_->closing);

  const Adjoints& adjoints = planned_->programs->adjoints;
  Gradients gradients;
  for (const Field& field : options_.fields) {
    const Field& adjoint = adjoints.of(forward_->plan().number_of(field));
    SharedArray result = *array_in(simulation_, field);
    result.array = Array(
        result.array.shape(),
        {.dtype = *adjoint.options().dtype, .components = result.array.components(), .origin = result.array.origin()});
    if (const auto source = array_in_any(sources, adjoint)) transfer(result, *source);
    gradients.arrays_.emplace_back(field, result.array);
  }
  for (const Symbol& symbol : options_.symbols)
    gradients.numbers_.emplace_back(symbol,
                                    engine_of(planned_->closing).symbols().find(adjoints.of(symbol))->as<double>());
  gradients.value_ = now_->value;
  gradients.plan_ = planned_->plan;
  gradients.forward_steps_ = now_->forward_steps;
  gradients.kept_bytes_ = planned_->recording ? planned_->schedule.bytes : 0;
  return gradients;
}

}  // namespace weft::detail::adjoint
