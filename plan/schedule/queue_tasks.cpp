#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "weft/ir/call/check_call.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/stage_function.hpp"
#include "weft/plan/schedule/queue_tasks.hpp"

namespace weft::detail {
namespace {

/// How some tasks use symbols, and why the host must wait among them if it must.
class QueueSurvey {
 public:
  explicit QueueSurvey(const Plan& plan) : plan_(&plan) {}

  void add(const Task& task) {
    const auto* loop = task.as<LoopTask>();
    if (const auto* kernel = task.as<KernelTask>()) {
      add_kernel(*kernel);
    } else if (const auto* scalar = task.as<ScalarTask>()) {
      add_scalar(*scalar);
    } else if (const auto* branch = task.as<BranchTask>()) {
      keep_on_host(branch->condition, boolean, "a condition follows from a reduction");
    } else if (loop != nullptr && !loop->until && loop->count > 0) {
      has_loop = true;
    } else if (const auto* tiled = task.as<TiledTask>()) {
      for_each_task<ScalarTask>(tiled->body, [&](const ScalarTask& ahead) {
        keep_on_host(ahead.symbol, ahead.function.body().fields.front().dtype,
                     concat("the host computes ", quote(ahead.symbol.name()), " ahead for a pipeline"));
      });
    } else if (task.as<RotateTask>() == nullptr) {
      needs_host = true;
      return;
    }
    for_each_block(task, [&](const Block& block) {
      for (const Task& inner : block) add(inner);
    });
  }

  bool needs_host = false;
  std::string reason{};  ///< unless that goes without saying
  int kernels = 0;
  bool has_loop = false;
  std::vector<SymbolPlan> on_device{};

 private:
  struct Use {
    DType type = f64;
    bool is_on_device = false;
    std::optional<std::string> why_on_host{};
    std::vector<Symbol> results{};  ///< of the scalars that read it
  };

  void refuse(const std::string& why) {
    if (!std::exchange(needs_host, true)) reason = why;
  }

  void keep_on_host(const Symbol& symbol, DType type, const std::string& why) {
    Use& use = uses_.try_emplace(symbol.identity(), Use{type}).first->second;
    if (!use.why_on_host) use.why_on_host = why;
    if (use.is_on_device) refuse(why);
  }

  Use& note(const Symbol& symbol, DType type) {
    Use& use = uses_.try_emplace(symbol.identity(), Use{type}).first->second;
    if (use.type != type || type == f16 || type == bf16)
      keep_on_host(symbol, type, quote(symbol.name()) + " changes its type");
    return use;
  }

  /// All that is computed from it goes too, wherever it stands, since the tasks may repeat.
  void move_to_device(const Symbol& first) {
    for (std::vector open{first}; !open.empty();) {
      const Symbol symbol = open.back();
      open.pop_back();
      Use& use = uses_.at(symbol.identity());
      if (std::exchange(use.is_on_device, true)) continue;
      if (use.why_on_host) refuse(*use.why_on_host);
      on_device.push_back({symbol, use.type});
      open.insert(open.end(), use.results.begin(), use.results.end());
    }
  }

  void add_kernel(const KernelTask& task) {
    const Body& body = task.function.body();
    ++kernels;
    const std::vector<bool> structural = structural_inputs(body);
    for (std::size_t i = 0; i < body.inputs.size() && body.inputs[i].symbol; ++i) {
      const Symbol& symbol = *body.inputs[i].symbol;
      note(symbol, body.inputs[i].type);
      if (structural[i])
        keep_on_host(symbol, body.inputs[i].type, quote(symbol.name()) + " decides which elements a kernel touches");
    }
    for (const Reduction& reduction : body.reductions) {
      note(*reduction.symbol, reduction.result_type);
      move_to_device(*reduction.symbol);
    }
    const std::vector<bool> checked = body.index_list ? structural_fields(body) : std::vector<bool>{};
    for (std::size_t i = 0; i < checked.size(); ++i) {
      const Field& field = body.fields[i].field;
      if (checked[i] && plan_->fields[plan_->number_of(field)].written)
        refuse(concat("the list ", quote(field.name()), " changes"));
    }
  }

  void add_scalar(const ScalarTask& task) {
    const Body& body = task.function.body();
    const DType type = body.fields.front().dtype;
    note(task.symbol, type);
    // The device's math functions have other last bits, and no plan may change those.
    const auto is_math = [&](NodeId id) { return info(body[id].op).kind == OpKind::math; };
    if (!body.tables.empty() || std::ranges::any_of(reachable(body, effect_roots(body)), is_math)) {
      keep_on_host(task.symbol, type,
                   concat(is_own_symbol(task.symbol) ? "a condition" : "the scalar " + quote(task.symbol.name()),
                          " takes a math function or a table, and follows from a reduction"));
    }
    for (const Input& input : body.inputs) {
      if (!input.symbol) continue;
      Use& use = note(*input.symbol, input.type);
      use.results.push_back(task.symbol);
      if (use.is_on_device) move_to_device(task.symbol);
    }
  }

  const Plan* plan_;
  std::map<const void*, Use> uses_;
};

class Queueing {
 public:
  explicit Queueing(Plan& plan) : plan_(plan) {}

  void queue(Block& block, bool repeats) {
    Block result;
    Block run;
    QueueSurvey survey(plan_);
    const auto close = [&] {
      const bool is_all = run.size() == block.size();
      append_run(std::exchange(run, {}), std::exchange(survey, QueueSurvey(plan_)), repeats && is_all, result);
    };
    for (Task& task : block) {
      QueueSurvey longer = survey;
      longer.add(task);
      if (longer.needs_host) {
        explain(longer);
        close();
        longer = survey;
        longer.add(task);
      }
      if (longer.needs_host) {
        queue_within(task);
        result.push_back(std::move(task));
        continue;
      }
      survey = std::move(longer);
      run.push_back(std::move(task));
    }
    close();
    block = std::move(result);
  }

 private:
  void explain(const QueueSurvey& survey) {
    const std::string line = "the host waits for the card in each step: " + survey.reason;
    if (!survey.reason.empty() && std::ranges::count(plan_.reasons, line) == 0) plan_.reasons.push_back(line);
  }

  void queue_within(Task& task) {
    if (task.as<LoopTask>() == nullptr && task.as<BranchTask>() == nullptr) return;
    for_each_block(task, [&](Block& inner) { queue(inner, task.as<LoopTask>() != nullptr); });
  }

  static void append_run(Block run, const QueueSurvey& survey, bool repeats, Block& block) {
    if (survey.kernels > (repeats || survey.has_loop ? 0 : 1)) {
      block.push_back({QueuedTask{std::move(run), survey.on_device}});
      return;
    }
    std::ranges::move(run, std::back_inserter(block));
  }

  Plan& plan_;
};

}  // namespace

void queue_tasks(Plan& plan, const PlanRequest& request) { Queueing(plan).queue(plan.step, request.outer == nullptr); }

}  // namespace weft::detail
