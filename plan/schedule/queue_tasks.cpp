#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "weft/ir/call/check_call.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/stage_function.hpp"
#include "weft/plan/schedule/queue_tasks.hpp"

namespace weft::detail {
namespace {

/// How some tasks use symbols, and why the host must take part in them if it must.
class QueueSurvey {
 public:
  explicit QueueSurvey(const Plan& plan) : plan_(&plan) {}

  void add(const Task& task) {
    const auto* loop = task.as<LoopTask>();
    if (const auto* kernel = task.as<KernelTask>()) {
      add_kernel(*kernel);
    } else if (const auto* scalar = task.as<ScalarTask>()) {
      add_scalar(*scalar);
    } else if (loop != nullptr && !loop->until && loop->count > 0) {
      for (const Task& inner : loop->body) add(inner);
      has_loop = true;
    } else if (task.as<RotateTask>() == nullptr) {
      needs_host = true;
    }
  }

  bool needs_host = false;
  std::string reason{};  ///< unless that goes without saying
  int kernels = 0;
  int scalars = 0;
  bool reduces = false;
  bool has_loop = false;
  std::vector<SymbolPlan> written{};

 private:
  struct Use {
    std::set<DType> types{};
    bool written = false;
    bool structural = false;
  };

  void refuse(const std::string& why) {
    if (!std::exchange(needs_host, true)) reason = why;
  }

  void note(const Symbol& symbol, DType type, bool writes, bool structural) {
    Use& use = uses_[symbol.identity()];
    if (writes && !use.written) written.push_back({symbol, type});
    use.types.insert(type);
    use.written = use.written || writes;
    use.structural = use.structural || structural;
    if (!use.written && !symbol.same_as(time_step_symbol())) return;
    if (use.structural) refuse(quote(symbol.name()) + " decides which elements a kernel touches");
    if (use.types.size() > 1 || type == f16 || type == bf16) refuse(quote(symbol.name()) + " changes its type");
  }

  void add_kernel(const KernelTask& task) {
    const Body& body = task.function.body();
    ++kernels;
    const std::vector<bool> structural = structural_inputs(body);
    for (std::size_t i = 0; i < body.inputs.size(); ++i) {
      if (body.inputs[i].symbol) note(*body.inputs[i].symbol, body.inputs[i].type, false, structural[i]);
    }
    for (const Reduction& reduction : body.reductions) {
      reduces = true;
      note(*reduction.symbol, reduction.result_type, true, false);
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
    ++scalars;
    for (const Input& input : body.inputs) {
      if (input.symbol) note(*input.symbol, input.type, false, false);
    }
    note(task.symbol, body.fields.front().dtype, true, false);
    // The device's math functions have other last bits, and no plan may change those.
    const auto is_math = [&](NodeId id) { return info(body[id].op).kind == OpKind::math; };
    if (!body.tables.empty() || std::ranges::any_of(reachable(body, effect_roots(body)), is_math))
      refuse(concat(is_own_symbol(task.symbol) ? "a condition" : "the scalar " + quote(task.symbol.name()),
                    " takes a math function or a table"));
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
    const std::string line = "the host takes part in each step: " + survey.reason;
    if (!survey.reason.empty() && std::ranges::count(plan_.reasons, line) == 0) plan_.reasons.push_back(line);
  }

  void queue_within(Task& task) {
    if (task.as<LoopTask>() == nullptr && task.as<BranchTask>() == nullptr) return;
    for_each_block(task, [&](Block& inner) { queue(inner, task.as<LoopTask>() != nullptr); });
  }

  /// The host waits for the symbols that a queue sets. For scalars that it could compute itself, that must be rare.
  static void append_run(Block run, const QueueSurvey& survey, bool repeats, Block& block) {
    const bool is_long = repeats || survey.has_loop;
    const bool pays = is_long || (survey.kernels > 1 && (survey.reduces || survey.scalars == 0));
    if (survey.kernels > 0 && pays) {
      block.push_back({QueuedTask{std::move(run), survey.written}});
      return;
    }
    std::ranges::move(run, std::back_inserter(block));
  }

  Plan& plan_;
};

}  // namespace

void queue_tasks(Plan& plan, const PlanRequest& request) { Queueing(plan).queue(plan.step, request.outer == nullptr); }

}  // namespace weft::detail
