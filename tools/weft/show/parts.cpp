#include "tools/weft/show/parts.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "tools/weft/show/gpu_calls.hpp"
#include "weft/ir/passes/field_reductions.hpp"
#include "weft/jit/cpu/launch_hints.hpp"
#include "weft/jit/cpu/tile_launch.hpp"
#include "weft/plan/stage_names.hpp"
#include "weft/runtime/machine.hpp"
#include "weft/sim/engine/engine.hpp"

namespace weft::tool {
namespace {

using detail::Block;
using detail::KernelTask;
using detail::Plan;
using detail::TiledTask;

/// A kernel, and what it lies within.
struct PlacedKernel {
  const KernelTask* task = nullptr;
  double passes = 1;  ///< in a step. Loops with a condition count as one pass, and both sides of a branch count.
  const TiledTask* tiled = nullptr;
  const detail::QueuedTask* queue = nullptr;
};

void collect(const Block& block, PlacedKernel place, std::vector<PlacedKernel>& kernels) {
  for (const detail::Task& task : block) {
    PlacedKernel inner = place;
    if (const auto* kernel = task.as<KernelTask>()) {
      inner.task = kernel;
      kernels.push_back(inner);
    } else if (const auto* tiled = task.as<TiledTask>()) {
      collect(tiled->is_set_aside() ? tiled->alone : tiled->opening, place, kernels);
      inner.tiled = tiled;
      if (!tiled->is_set_aside()) collect(tiled->body, inner, kernels);
    } else {
      const auto* loop = task.as<detail::LoopTask>();
      if (loop != nullptr && !loop->until) inner.passes *= static_cast<double>(loop->count);
      if (const auto* queue = task.as<detail::QueuedTask>()) inner.queue = queue;
      detail::for_each_block(task, [&](const Block& body) { collect(body, inner, kernels); });
    }
  }
}

std::vector<PlacedKernel> kernels_in(const Block& block) {
  std::vector<PlacedKernel> kernels;
  collect(block, {}, kernels);
  return kernels;
}

/// The kernels of a plan that a name stands for. A stage that writes two fields answers to each.
class Choice {
 public:
  Choice(const Plan& plan, const std::string& name)
      : plan_(plan), stages_(kernels_in(plan.reference)), kernels_(kernels_in(plan.step)), takes_all_(name.empty()) {
    if (takes_all_) return;
    for (const auto& [stage, passes, tiled, queue] : stages_) {
      if (concat('+', stage->name, '+').find(concat('+', name, '+')) != std::string::npos)
        chosen_stages_.insert(stage->stages.begin(), stage->stages.end());
    }
    const bool is_stage = !chosen_stages_.empty();
    for (std::size_t position = 0; position < kernels_.size(); ++position) {
      const KernelTask& kernel = *kernels_[position].task;
      const bool is_named = detail::kernel_name(plan, kernel) == name || (!is_stage && concat(position + 1) == name);
      if (is_named && !is_stage) chosen_stages_.insert(kernel.stages.begin(), kernel.stages.end());
      if (is_named || (is_stage && has_chosen_stage(kernel))) chosen_kernels_.insert(&kernel);
    }
    if (!is_stage && chosen_kernels_.empty()) refuse(name);
  }

  [[nodiscard]] const std::vector<PlacedKernel>& stages() const { return stages_; }
  [[nodiscard]] const std::vector<PlacedKernel>& kernels() const { return kernels_; }
  [[nodiscard]] bool has_kernel(const KernelTask& task) const { return takes_all_ || chosen_kernels_.contains(&task); }
  [[nodiscard]] bool has_chosen_stage(const KernelTask& task) const {
    return takes_all_ || std::ranges::any_of(task.stages, [&](int stage) { return chosen_stages_.contains(stage); });
  }

  [[nodiscard]] Part part_of(const PlacedKernel& placed, std::size_t position) const {
    const KernelTask& task = *placed.task;
    const detail::Body& body = task.function.body();
    double cells = body.index_list ? 0 : static_cast<double>(task.box.cells());
    for (const detail::AxisRange& range : body.ranges) cells /= static_cast<double>(range.step);
    Part part{.function = task.function,
              .name = detail::kernel_name(plan_, task),
              .label = task.label,
              .number = static_cast<int>(position) + 1,
              .cells = placed.passes * cells / std::max(static_cast<double>(grid_cells(plan_)), 1.0),
              .use = body.index_list ? "rows" : "whole",
              .size = body.index_list ? Index{} : task.box.shape()};
    for (const int stage : task.stages) part.stages.push_back(stages_[stage].task->name);
    return part;
  }

 private:
  [[noreturn]] void refuse(const std::string& name) const {
    std::vector<std::string> names;
    for (const auto* list : {&stages_, &kernels_}) {
      for (const PlacedKernel& placed : *list) {
        const std::string known = detail::kernel_name(plan_, *placed.task);
        if (std::ranges::count(names, known) == 0) names.push_back(known);
      }
    }
    fail("there is no stage or kernel ", detail::text::excerpt(name), detail::text::choices(name, names));
  }

  const Plan& plan_;
  std::vector<PlacedKernel> stages_;
  std::vector<PlacedKernel> kernels_;
  bool takes_all_;
  std::set<int> chosen_stages_;
  std::set<const KernelTask*> chosen_kernels_;
};

std::vector<Part> stage_parts(const Choice& choice) {
  std::vector<Part> parts;
  for (std::size_t position = 0; position < choice.stages().size(); ++position) {
    const PlacedKernel& stage = choice.stages()[position];
    if (choice.has_chosen_stage(*stage.task)) parts.push_back(choice.part_of(stage, position));
  }
  return parts;
}

/// `add` puts the forms of one kernel into the list.
std::vector<Part> kernel_parts(const Choice& choice,
                               const std::function<void(const PlacedKernel&, Part, std::vector<Part>&)>& add) {
  std::vector<Part> parts;
  for (std::size_t position = 0; position < choice.kernels().size(); ++position) {
    const PlacedKernel& kernel = choice.kernels()[position];
    if (choice.has_kernel(*kernel.task)) add(kernel, choice.part_of(kernel, position), parts);
  }
  return parts;
}

std::vector<Part> compiled_for_gpu(const Subject& subject, const Plan& plan, const Choice& choice) {
  std::set<const TiledTask*> joined;
  return kernel_parts(choice, [&](const PlacedKernel& kernel, Part part, std::vector<Part>& parts) {
    if (kernel.tiled == nullptr) {
      part.call = gpu_call_of(plan, *kernel.task);
      part.gpu_use.fixes_sizes = part.call && subject.script().plan.optimize;
      part.resident = resident_inputs(*kernel.task, kernel.queue);
      parts.push_back(std::move(part));
      return;
    }
    if (!joined.insert(kernel.tiled).second) return;
    std::optional<Part> all;
    for (std::size_t position = 0; position < choice.kernels().size(); ++position) {
      if (choice.kernels()[position].tiled != kernel.tiled) continue;
      const Part member = choice.part_of(choice.kernels()[position], position);
      if (!all) {
        all = member;
        continue;
      }
      all->name += '+' + member.name;
      all->label += " with " + member.label;
      for (const std::string& stage : member.stages) {
        if (std::ranges::count(all->stages, stage) == 0) all->stages.push_back(stage);
      }
      all->joined.push_back(member.function);
    }
    all->use = kernel.tiled->schedule.is_independent() ? "columns" : "tiles";
    all->print_joined = [&subject, &plan, kernel] {
      return print_as_one(plan, *kernel.tiled, kernel.queue, subject.card());
    };
    parts.push_back(std::move(*all));
  });
}

class CallLog final : public detail::LaunchWatch {
 public:
  void whole_call(const KernelTask& task, const Invocation& invocation, const detail::CallContext& context) override {
    Invocation& call = calls[&task][detail::CpuUse::whole_calls] = invocation;
    call.hints = std::make_shared<detail::LaunchHints>();
    call.hints->context = context;
  }

  /// The largest part stands for all, which may be thin rims.
  void in_tiles(const KernelTask& task, detail::TileLaunch& launch) override {
    const Invocation& call = launch.invocation();
    Invocation& largest = calls[&task].try_emplace(call.hints->use, call).first->second;
    if (call.cells.cells() > largest.cells.cells()) largest = call;
  }

  std::map<const KernelTask*, std::map<detail::CpuUse, Invocation>> calls;
};

void check_fits_memory(const Plan& plan) {
  double bytes = 0;
  for (const detail::FieldPlan& field : plan.fields)
    bytes += field.storage == detail::Storage::array ? field.bytes() : 0;
  if (bytes <= static_cast<double>(detail::host_cpu().memory_bytes)) return;
  fail("a Program's code is chosen on its arrays, which would take ", std::llround(bytes / 0x1p30),
       " GiB; give a --size that fits in this machine's memory");
}

/// Takes the tasks out that hold no such kernel, and says whether any are left. `block` is a copy of `original`.
bool narrow(Block& block, const Block& original, const Choice& choice) {
  Block kept;
  for (std::size_t position = 0; position < block.size(); ++position) {
    const auto* kernel = original[position].as<KernelTask>();
    bool stays = kernel != nullptr && choice.has_kernel(*kernel);
    std::vector<const Block*> inner;
    detail::for_each_block(original[position], [&](const Block& body) { inner.push_back(&body); });
    auto next = inner.begin();
    detail::for_each_block(block[position], [&](Block& body) { stays |= narrow(body, **next++, choice); });
    if (stays) kept.push_back(std::move(block[position]));
  }
  block = std::move(kept);
  return !block.empty();
}

}  // namespace

Selection::Selection(const Subject& subject, const Inputs& inputs, Index size, std::string name)
    : subject_(subject), inputs_(inputs), size_(size), name_(std::move(name)) {
  const std::optional<KernelFunction>& kernel = subject.script().kernel;
  if (kernel && !name_.empty() && name_ != kernel->name() && name_ != "1") {
    fail("there is no stage or kernel ", detail::text::excerpt(name_),
         ", since this is no Program; leave the name out");
  }
}

Lists Selection::lists() const { return inputs_.lists(subject_.program().config().default_dtype.value_or(f64)); }

const Plan& Selection::plan() const {
  if (!plan_) plan_ = subject_.plan(size_, lists());
  return *plan_;
}

Plan Selection::narrowed_plan() const {
  Plan narrowed = plan();
  if (is_whole()) return narrowed;
  const Choice choice(plan(), name_);
  narrow(narrowed.step, plan().step, choice);
  std::set<std::string> labels, others;
  for (const PlacedKernel& stage : choice.stages())
    (choice.has_chosen_stage(*stage.task) ? labels : others).insert(stage.task->label);
  std::erase_if(narrowed.reasons, [&](const std::string& reason) {
    const auto is_named = [&](const std::string& label) { return reason.find(label) != std::string::npos; };
    return std::ranges::any_of(others, is_named) && std::ranges::none_of(labels, is_named);
  });
  return narrowed;
}

std::vector<Part> Selection::compiled_for_cpu() const {
  const Script& script = subject_.script();
  SimulationOptions options{.arrays = subject_.with_all_lists(lists()), .plan = script.plan};
  // Code is only shown here, so it may be for an instruction set that the host lacks.
  std::optional<CpuOptimConfig>& wishes = options.plan.cpu_optim;
  const std::optional<InstructionSet> level = wishes ? wishes->instruction_set : std::nullopt;
  if (level > detail::host_instruction_set()) wishes->instruction_set.reset();

  Simulation& simulation = simulation_.emplace(subject_.simulation(Grid(size_, script.grid), options));
  check_fits_memory(simulation.plan());
  const Choice before_compiling(simulation.plan(), name_);  // which refuses a slip in the name
  for (const auto& [symbol, value] : inputs_.values()) simulation.set(symbol, value);
  for (const auto& [points, positions] : inputs_.positions()) {
    if (std::ranges::count(simulation.plan().points, points, &detail::PointLists::points) > 0)
      simulation.set(points, positions);
  }
  CallLog log;
  detail::Runner& runner = detail::engine_of(simulation).runner();
  runner.time_tasks(nullptr, &log);
  simulation.prepare();
  runner.time_tasks(nullptr);

  // An earlier run may have measured that other tiles are faster, or none, which `prepare` has just learnt.
  return kernel_parts(Choice(simulation.plan(), name_),
                      [&](const PlacedKernel& kernel, Part part, std::vector<Part>& parts) {
                        part.level = level;
                        const auto& calls = log.calls[kernel.task];
                        // Deep halos stand in for the periodic boundaries within tiles.
                        if (calls.empty() && kernel.tiled != nullptr && kernel.task->role == detail::Role::exchange)
                          return;
                        if (calls.empty() || detail::reduced_axes(part.function.body()) != 0) {
                          parts.push_back(std::move(part));
                          return;
                        }
                        for (const auto& [use, call] : calls) {
                          parts.push_back(part);
                          parts.back().call = call;
                          if (use != detail::CpuUse::whole_calls)
                            parts.back().use = use == detail::CpuUse::tiles ? "tiles" : "cold tiles";
                        }
                      });
}

std::vector<Part> Selection::parts(Phase phase) const {
  if (const std::optional<KernelFunction>& kernel = subject_.script().kernel) {
    const std::optional<CpuOptimConfig>& wishes = kernel->config().cpu_optim;
    return {{.function = *kernel,
             .name = kernel->name(),
             .use = kernel->body().index_list ? "rows" : "whole",
             .size = inputs_.size(subject_).value_or(Index{}),
             .level = wishes ? wishes->instruction_set : std::nullopt}};
  }
  std::vector<Part> parts;
  if (phase == Phase::written) return stage_parts(Choice(plan(), name_));
  if (phase == Phase::fused) {
    parts = kernel_parts(Choice(plan(), name_), [](const PlacedKernel& /*kernel*/, Part part, std::vector<Part>& all) {
      all.push_back(std::move(part));
    });
  } else {
    parts =
        subject_.device().is_host() ? compiled_for_cpu() : compiled_for_gpu(subject_, plan(), Choice(plan(), name_));
  }
  if (parts.empty() && !name_.empty())
    fail("no kernel runs the stage ", quote(name_), ", since nothing reads what it stores");
  return parts;
}

std::vector<Part> written_parts(const Plan& plan) { return stage_parts(Choice(plan, "")); }

}  // namespace weft::tool
