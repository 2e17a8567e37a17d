#include <algorithm>
#include <exception>
#include <ranges>
#include <utility>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/call/reports.hpp"
#include "weft/ir/core/error.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/ir/program/stage_function.hpp"
#include "weft/plan/ghosts/standing_boundaries.hpp"
#include "weft/plan/reference/value_watches.hpp"
#include "weft/sim/engine/engine.hpp"
#include "weft/sim/engine/progress.hpp"
#include "weft/sim/engine/ranks.hpp"
#include "weft/sim/engine/run_then.hpp"
#include "weft/sim/engine/stop_condition.hpp"

namespace weft::detail {
namespace {

/// Gives a variable a value until the end of the scope.
template <class T>
class Overriding {
 public:
  Overriding(T& variable, T value) : variable_(variable), old_(std::exchange(variable, value)) {}
  Overriding(const Overriding&) = delete;
  Overriding& operator=(const Overriding&) = delete;
  ~Overriding() { variable_ = old_; }

 private:
  T& variable_;
  T old_;
};

/// Whoever gave a View has no handle to flush.
void flush_if_view(const Array& array) {
  if (storage_of(array).is_from_view()) array.flush();
}

/// Nobody knows how far the writes and the swaps have got.
void make_unsure(const Plan& plan, int field, GhostState& ghosts) {
  for (int other = 0; other < std::ssize(ghosts); ++other) {
    if (plan.fields[other].alias_set != plan.fields[field].alias_set) continue;
    for (std::size_t component = 0; component < ghosts[field].size(); ++component)
      ghosts[field][component].join(ghosts[other][component]);
  }
  make_stale(ghosts[field]);
}

/// Whether a function of the user's may set the walls between one step and the next.
bool calls_may_set_walls(const Plan& plan, const GhostForecast& forecast) {
  bool found = false;
  for_each_task<CallTask>(plan.reference, [&](const CallTask& call) {
    found = found || std::ranges::any_of(call.writes, [&](int field) { return plan.fields[field].rotated; });
  });
  return found && !forecast.walls.empty();
}

/// The steps that all ranks can take. One that refuses the first waits for the others to get here, since its failure
/// would stop them halfway through an earlier step.
std::int64_t admit_on_all(Runner& runner, const GhostForecast& forecast, std::int64_t steps, std::int64_t left) {
  const Grid& grid = runner.plan().grid;
  if (grid.sharing() == nullptr) return runner.admit(forecast, steps);
  std::int64_t stretch = 1;
  std::exception_ptr refusal;
  try {
    stretch = runner.admit(forecast, steps);
  } catch (const Error&) {
    refusal = std::current_exception();
  }
  run_then([&] { stretch = shortest_stretch(grid, stretch, left); },
           [&] {
             if (refusal) std::rethrow_exception(refusal);
           });
  return stretch;
}

}  // namespace

void Engine::execute(Simulation& self, Runner& runner, const GhostForecast& forecast, std::int64_t steps, Clock clock) {
  check_copies_agree(runner, known_ghosts(), Fields::read, unchecked_copies_);
  outside_.take();
  try {
    runner.run(steps, clock, [&](const CallTask& task) { call(self, runner, task, forecast); });
  } catch (...) {
    for (int field = 0; runner.has_started() && field < std::ssize(ghosts_); ++field) {
      if (runner.arrays().is_written(field)) make_unsure(runner.plan(), field, known_ghosts());
    }
    throw;
  }
  known_ghosts().assign(forecast.after.begin(), forecast.after.begin() + std::ssize(ghosts_));
}

void Engine::call(Simulation& self, Runner& runner, const CallTask& task, const GhostForecast& forecast) {
  ActiveCall active{&runner, &task, forecast.at_calls.at(task.number)};
  active.ghosts.resize(ghosts_.size());
  const Overriding scope(call_, &active);
  for (const auto& [field, array] : options_.arrays) {
    const int number = plan().number_of(field);
    if (std::ranges::count(task.reads, number) + std::ranges::count(task.writes, number) > 0) flush_if_view(array);
  }
  outside_.restart(*main_, active.ghosts);
  is_between_steps_ = !plan().step.empty() && plan().step.front().as<CallTask>() == &task;
  try {
    task.call.function(self);
  } catch (...) {
    note_writes(outside_.take());
    throw;
  }
  is_between_steps_ = false;
  check_ranks_are_at(grid_, "the end of a Program's 'call'");
  take_outside_writes();
  walls_.check_after_call(runner, forecast);
  if (grid_.sharing() == nullptr) return;
  check_symbols_agree(runner.plan(), symbols_);
  check_copies_agree(runner, known_ghosts(), Fields::read, unchecked_copies_);
}

std::shared_ptr<const GhostForecast> Engine::forecast(Simulation& self, Runner& runner, std::int64_t steps) {
  place_points(runner);
  const auto look_ahead = [&] {
    GhostState start = known_ghosts();
    for (const FieldPlan& field : std::views::drop(runner.plan().fields, std::ssize(start)))
      start.push_back(undefined_ghosts(field));
    return runner.forecast(start, steps);
  };
  std::shared_ptr<const GhostForecast> forecast = look_ahead();
  const std::int64_t step = symbols_.step();
  for (const StepEnd end : {step > 0 ? StepEnd::finish : StepEnd::finish_of_none, StepEnd::start}) {
    if (forecast->given_reads.empty() || call_ != nullptr || filling_given_) break;
    const auto fields = std::views::keys(forecast->given_reads);
    const Program boundaries = standing_boundaries(plan(), {fields.begin(), fields.end()}, end);
    if (boundaries.statements().empty()) continue;
    // They do what the step before would have done, or what the next will.
    const Overriding scope(filling_given_, true);
    symbols_.set_step(end == StepEnd::finish ? step - 1 : step);
    run_then([&] { apply(self, boundaries); }, [&] { symbols_.set_step(step); });
    forecast = look_ahead();
  }
  if (!forecast->given_reads.empty()) fail(forecast->given_reads.begin()->second);
  return forecast;
}

std::int64_t Engine::advance(Simulation& self, std::int64_t steps, std::int64_t left) {
  std::shared_ptr<const GhostForecast> ahead = forecast(self, *main_, steps);
  const std::int64_t stretch = admit_on_all(*main_, *ahead, calls_may_set_walls(plan(), *ahead) ? 1 : steps, left);
  if (stretch < steps) ahead = forecast(self, *main_, stretch);
  walls_.check(*main_, *ahead);
  set_by_calls_.clear();
  is_between_steps_ = false;
  const GhostState start = ghosts_;
  const std::int64_t first = symbols_.step();
  try {
    execute(self, *main_, *ahead, stretch, Clock::advances);
  } catch (...) {
    if (is_between_steps_) {
      ghosts_ = main_->forecast(start, symbols_.step() - first)->after;
    } else if (main_->has_started()) {
      torn_.tear(program_, plan(), symbols_.step(), set_by_calls_);
    }
    throw;
  }
  return stretch;
}

void Engine::hand_over() {
  main_->arrays().go_home();
  send_groups_back();
  for (const auto& [field, array] : options_.arrays) flush_if_view(array);
  outside_.restart(*main_, ghosts_);
}

void Engine::send_groups_back() {
  if (!options_.keep_on_device || placement_.device.is_host()) return;
  for (const auto& [name, fields] : options_.groups) {
    if (std::ranges::count(*options_.keep_on_device, name) > 0) continue;
    for (const Field& field : fields) {
      const int number = plan().number_of(field);
      if (main_->arrays().has_array(number)) storage_of(main_->arrays().array(number)).leave(placement_.device);
    }
  }
}

void Engine::run(Simulation& self, std::int64_t steps, const RunOptions& options) {
  refuse_within_call("run");
  if (running_) fail("a 'callback' cannot call 'run' on its own Simulation");
  if (steps < 0 || steps > limits::coordinate)
    fail("'run' needs from 0 to ", limits::coordinate, " steps, but got ", steps);
  if (options.every < 1) fail("'every' must be at least 1, but is ", options.every);
  const Overriding scope(running_, true);
  check_finite(options.check_finite);
  std::optional<Progress> progress;
  if (options.progress != nullptr) progress.emplace(*options.progress, steps);
  std::optional<StopCondition> until;
  if (options.until) until.emplace(self, *options.until);

  std::int64_t done = 0;
  const auto next_stretch = [&](std::int64_t most) {
    if (until) most = until->steps_before_test(*main_, most);
    // The limit of a run with a condition says little about its length.
    main_->expect_steps_until(symbols_.step() + (until ? std::min(steps - done, std::max(most, done)) : steps - done));
    if (checks_finite_) most = std::min(most, reported_steps - symbols_.step() % reported_steps);
    return progress ? std::min(progress->stretch(), most) : most;
  };
  const auto is_over = [&] { return until && until->holds(*main_); };
  while (done < steps && !is_over()) {
    const std::int64_t to_callback = options.callback ? options.every - symbols_.step() % options.every : steps;
    const std::int64_t end = done + std::min(steps - done, to_callback);
    follow_lists();
    ghosts();
    torn_.check("run");
    run_then(
        [&] {
          // What would be refused in a later stretch is refused before the first. Ranks pace their stretches apart.
          const std::shared_ptr<const GhostForecast> whole = forecast(self, *main_, end - done);
          if (!calls_may_set_walls(plan(), *whole)) walls_.check(*main_, *whole);
          do {
            done += advance(self, next_stretch(end - done), steps - done);
            if (progress) main_->synchronize();
            if (progress) progress->report(done);
          } while (done < end && !is_over());
        },
        [&] { hand_over(); });
    if (options.callback && symbols_.step() % options.every == 0) options.callback(self);
  }
  if (progress && done < steps) progress->stop(done);
}

void Engine::get_ready(Simulation& self, std::int64_t steps) {
  follow_lists();
  ghosts();
  torn_.check("run");
  forecast(self, *main_, steps);
}

void Engine::check_finite(bool wanted) {
  symbols_.slot(pass_symbol()).value = std::int64_t{0};
  if (std::exchange(checks_finite_, wanted) == wanted) return;
  try {
    replan(options_);
  } catch (...) {
    checks_finite_ = !wanted;
    throw;
  }
}

void Engine::prepare(const RunOptions& options) {
  refuse_within_call("prepare");
  if (!running_) check_finite(options.check_finite);
  follow_lists();
  for (const auto& [points, positions] : std::views::values(positions_)) main_->place(points, positions);
  ghosts();
  run_then([&] { main_->prepare(); }, [&] { hand_over(); });
}

RunProfile Engine::profile(Simulation& self, std::int64_t steps, const std::string& kind) {
  refuse_within_call("profile");
  TaskTimes times;
  main_->time_tasks(&times);
  run_then([&] { run(self, steps, {}); }, [&] { main_->time_tasks(nullptr); });
  return profile_of_run(plan(), kind, times);
}

void Engine::note_applied(const Plan& applied) {
  for_each_task<KernelTask>(applied.reference, [&](const KernelTask& task) {
    for (const FieldAccess& store : task.accesses) {
      if (!store.writes() || store.field >= std::ssize(ghosts_)) continue;
      is_between_steps_ = false;
      if (store.offset && applied.fields[store.field].interior.contains(store.cells)) continue;
      walls_.note(store.field, store.offset && !task.halo ? WallCheck::Change::filled : WallCheck::Change::maybe);
    }
  });
}

void Engine::apply(Simulation& self, const Program& statements) {
  follow_lists();
  const std::shared_ptr<Runner> runner = applied_.get(ProgramKey(statements), [&] {
    PlanRequest request = request_for(Program({Statement(statements)}, program_.config()));
    request.outer = &plan();
    return plan().streams ? streaming_runner(request) : new_runner(request, placement_);
  });
  ghosts();
  const std::shared_ptr<const GhostForecast> ahead = forecast(self, *runner, 1);

  const int shared = static_cast<int>(plan().fields.size());
  FieldArrays& arrays = runner->arrays();
  for (int field = 0; field < shared; ++field) {
    if (arrays.is_used(field)) check_declared(field, arrays.is_written(field));
  }
  for (int field = 0; field < shared; ++field) {
    if (arrays.is_used(field)) arrays.bind(field, main_->arrays().slot(field));
  }
  run_then(
      [&] {
        runner->admit(*ahead, 1);
        walls_.check(*runner, *ahead);
        note_applied(runner->plan());
        execute(self, *runner, *ahead, 1, Clock::stands);
      },
      [&] {
        arrays.go_home();
        for (int field = 0; field < std::ssize(runner->plan().fields); ++field) {
          if (!runner->plan().fields[field].contents) arrays.drop(field);
        }
        call_ == nullptr ? hand_over() : outside_.restart(*main_, call_->ghosts);
      });
}

void Engine::fill(Simulation& self, const FieldPart& target, const Expr& value, Region region) {
  const int number = number_of(target.field());
  const FieldPlan& field = plan().fields[number];
  apply(self, fill_program(plan(), target, value, region, program_.config()));
  if (region != Region::Ghosts && target.picked().empty()) torn_.restore(field.field.identity());
  if (region == Region::Interior || known_ghosts()[number].empty()) return;
  const FieldGhosts filled = users_ghosts(field);
  for (const Index& index : components_of(target)) {
    const int component = component_number(field.field, index);
    known_ghosts()[number][component] = filled[component];
  }
  walls_.note(number, WallCheck::Change::filled);
  outside_.restart(*main_, known_ghosts());
}

double Engine::reduce(Simulation& self, Combine combine, const Expr& value) {
  self.apply(reduction_program(plan(), combine, reduced_, value, program_.config()));
  return symbols_.find(reduced_)->as<double>();
}

Index Engine::extreme_cell(Simulation& self, Combine combine, const Expr& value) {
  const int rank = rank_of_cells(value, grid_.rank());
  while (std::ssize(coordinates_) < rank)
    coordinates_.emplace_back(own_symbol_name(concat("coordinate ", coordinates_.size())), i64);
  const auto cell = std::span(coordinates_).first(rank);
  self.apply(extreme_program(plan(), combine, reduced_, cell, value, program_.config()));
  Index result;
  for (const Symbol& symbol : cell) result.push_back(symbols_.find(symbol)->as<std::int64_t>());
  return result;
}

}  // namespace weft::detail
