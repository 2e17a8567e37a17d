#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/ir/plan/boxes.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/jit/simulation/engine.hpp"
#include "weft/jit/simulation/progress.hpp"
#include "weft/jit/simulation/ranks.hpp"
#include "weft/runtime/gpu/gpu.hpp"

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

/// Runs `work`, and then `finish` even if that throws.
template <class Work, class Finish>
void run_then(const Work& work, const Finish& finish) {
  try {
    work();
  } catch (...) {
    finish();
    throw;
  }
  finish();
}

}  // namespace

void Engine::execute(Simulation& self, Runner& runner, std::int64_t steps, Clock clock) {
  runner.run(steps, clock, [&](const CallTask& task) {
    ActiveCall active{&runner, &task, runner.tracker().at_call(task.number)};
    active.ghosts.resize(plan().fields.size());
    const Overriding scope(call_, &active);
    task.call.function(self);
    check_ranks_are_at(grid_, "the end of a Program's 'call'");
  });
}

void Engine::advance(Simulation& self, std::int64_t steps) {
  GhostState after = main_->check(ghosts_, steps);
  const std::int64_t start = symbols_.step();
  try {
    execute(self, *main_, steps, Clock::advances);
  } catch (...) {
    ghosts_ = main_->tracker().after(ghosts_, symbols_.step() - start);
    for (int field = 0; main_->has_started() && field < std::ssize(ghosts_); ++field) {
      if (main_->arrays().is_written(field)) make_stale(ghosts_[field]);
    }
    throw;
  }
  ghosts_ = std::move(after);
}

void Engine::hand_over() {
  main_->arrays().go_home();
  send_groups_back();
  outside_.settle(*main_);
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
  std::optional<Progress> progress;
  if (options.progress != nullptr) progress.emplace(*options.progress, steps);

  for (std::int64_t done = 0; done < steps;) {
    const std::int64_t to_callback = options.callback ? options.every - symbols_.step() % options.every : steps;
    const std::int64_t end = done + std::min(steps - done, to_callback);
    // What would be refused in a later stretch is refused before the first.
    progress ? void(main_->check(ghosts(), end - done)) : void(ghosts());
    run_then(
        [&] {
          while (done < end) {
            std::int64_t stretch = progress ? std::min(progress->stretch(), end - done) : end - done;
            if (grid_.sharing() != nullptr) stretch = shortest_stretch(grid_, stretch, steps - done);
            advance(self, stretch);
            done += stretch;
            if (progress && !placement_.device.is_host()) Gpu::of(placement_.device).synchronize(placement_.stream);
            if (progress) progress->report(done);
          }
        },
        [&] { hand_over(); });
    if (options.callback && symbols_.step() % options.every == 0) options.callback(self);
  }
}

RunProfile Engine::profile(Simulation& self, std::int64_t steps, const std::string& kind) {
  refuse_within_call("profile");
  TaskTimes times;
  main_->time_tasks(&times);
  run_then([&] { run(self, steps, {}); }, [&] { main_->time_tasks(nullptr); });
  return profile_of_run(plan(), kind, times);
}

void Engine::apply(Simulation& self, const Program& statements) {
  const std::shared_ptr<Runner> runner = applied_.get(ProgramKey(statements), [&] {
    PlanRequest request = request_for(Program({Statement(statements)}, program_.config()));
    request.outer = &plan();
    if (plan().streams) return std::shared_ptr(streaming_runner(request));
    return std::make_shared<Runner>(request, placement_, symbols_);
  });
  const int shared = static_cast<int>(plan().fields.size());
  GhostState before = ghosts();
  for (int field = shared; field < std::ssize(runner->plan().fields); ++field)
    before.push_back(undefined_ghosts(runner->plan().fields[field]));
  GhostState after = runner->check(before, 1);
  after.resize(shared);

  FieldArrays& arrays = runner->arrays();
  for (int field = 0; field < shared; ++field) {
    if (arrays.is_used(field)) check_declared(field, arrays.is_written(field));
  }
  for (int field = 0; field < shared; ++field) {
    if (arrays.is_used(field)) arrays.bind(field, main_->arrays().slot(field));
  }
  run_then([&] { execute(self, *runner, 1, Clock::stands); },
           [&] {
             arrays.go_home();
             for (int field = 0; field < std::ssize(runner->plan().fields); ++field) {
               if (!runner->plan().fields[field].contents) arrays.drop(field);
             }
             if (call_ == nullptr) hand_over();
           });
  ghosts() = std::move(after);
}

void Engine::fill(Simulation& self, const FieldPart& target, const Expr& value, Region region) {
  const int number = number_of(target.field());
  apply(self, fill_program(plan(), target, value, region, program_.config()));
  if (region == Region::Interior) return;
  const std::vector<Ghosts> filled = filled_ghosts(plan().fields[number]);
  for (const Index& component : components_of(target)) {
    const int first = component_number(target.field(), component) * face_count;
    std::copy_n(filled.begin() + first, face_count, ghosts()[number].begin() + first);
  }
}

double Engine::reduce(Simulation& self, Combine combine, const Expr& value) {
  self.apply(reduction_program(plan(), combine, reduced_, value, program_.config()));
  return symbols_.find(reduced_)->as<double>();
}

}  // namespace weft::detail
