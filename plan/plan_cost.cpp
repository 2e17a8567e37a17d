// From the last task to the first, since a tag covers what leads to it.
#include "weft/plan/plan_cost.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>
#include <ranges>
#include <utility>

#include "weft/ir/core/message.hpp"
#include "weft/ir/core/storage_tags.hpp"
#include "weft/ir/cost/attribute_cost.hpp"
#include "weft/ir/cost/kernel_cost.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/kernel/printer.hpp"
#include "weft/plan/make_plan.hpp"

namespace weft {
namespace detail {
namespace {

CostReport repeated(const CostReport& once, std::int64_t count) {
  CostReport all(once.kind());
  for (auto [owners, cost] : once.parts()) {
    if (__builtin_mul_overflow(cost.flops, count, &cost.flops) ||
        __builtin_mul_overflow(cost.bytes, count, &cost.bytes)) {
      fail("the cost of ", count, " repetitions is too large to count; ask for that of fewer");
    }
    all.add(owners, cost);
  }
  return all;
}

/// Shares the time out by bytes and flops.
void add_seconds(CostReport& report, double seconds) {
  constexpr double flops_per_byte = 3;
  const auto weight = [](const Cost& cost) {
    return static_cast<double>(cost.bytes) + static_cast<double>(cost.flops) / flops_per_byte;
  };
  const double total = weight(report.total());
  if (total == 0) {
    report.add({}, {.seconds = seconds});
    return;
  }
  const auto parts = report.parts();
  for (const auto& [owners, cost] : parts) {
    if (weight(cost) > 0)
      report.add(owners, {.seconds = seconds * weight(cost) / total, .estimated = weight(cost) < total});
  }
}

class PlanCost {
 public:
  PlanCost(const Plan& plan, std::string kind, const TaskTimes* times)
      : plan_(plan), kind_(std::move(kind)), times_(times), in_branches_(kind_) {}

  CostReport of(const Block& block) {
    CostReport report(kind_);
    for (const Task& task : std::views::reverse(block)) {
      if (const auto* tiled = task.as<TiledTask>(); tiled != nullptr && tiled->is_set_aside()) {
        report += of(tiled->alone);
        continue;
      }
      const bool is_timed = times_ != nullptr && (task.as<KernelTask>() != nullptr || task.as<TiledTask>() != nullptr ||
                                                  task.as<CallTask>() != nullptr || task.as<RankTask>() != nullptr);
      const TaskTimes* times = std::exchange(times_, is_timed ? nullptr : times_);
      if (is_timed) counts_ = times;
      const CostReport once = std::visit([&](const auto& action) { return of(action); }, task.action);
      times_ = times;
      if (is_timed) counts_ = nullptr;
      if (branch_depth_ > 0 && counts_ != nullptr && task.as<BranchTask>() == nullptr) {
        in_branches_ += repeated(once, counts_->contains(&task) ? counts_->at(&task).runs : 0);
      } else {
        report += is_timed ? timed(task, once) : once;
      }
    }
    return report;
  }

  std::vector<RunProfile::Entry> entries() const { return {entries_.rbegin(), entries_.rend()}; }

 private:
  CostReport timed(const Task& task, const CostReport& once) {
    const auto time = times_->find(&task);
    if (time == times_->end() || time->second.runs == 0) return CostReport(kind_);
    RunProfile::Entry& entry =
        entries_.emplace_back(RunProfile::Entry{.runs = time->second.runs, .seconds = time->second.seconds});
    const auto describe = [&](const KernelTask& kernel) {
      entry.name += (entry.name.empty() ? "" : ", ") + kernel.label;
      entry.tags.merge(kernel.function.tags());
    };
    if (const auto* kernel = task.as<KernelTask>()) describe(*kernel);
    if (const auto* tiled = task.as<TiledTask>()) for_each_task<KernelTask>(tiled->body, describe);
    if (const auto* call = task.as<CallTask>()) entry.name = "call " + quote(call->call.name);
    if (task.as<RankTask>() != nullptr) entry.name = "exchange with other processes";
    CostReport all = repeated(once, entry.runs);
    all += std::exchange(in_branches_, CostReport(kind_));
    add_seconds(all, entry.seconds);
    return all;
  }

  void pass_on(const Coverage& inputs) {
    for (const auto& [identity, owners] : inputs) needed_[identity].insert(owners.begin(), owners.end());
  }

  [[nodiscard]] KernelSize size_of_task(const KernelTask& task) const {
    const Body& body = task.function.body();
    KernelSize size;
    for (const FieldUse& use : body.fields) {
      const FieldPlan& field = plan_.fields[plan_.number_of(use.field)];
      std::int64_t cells = 1;
      for (int axis = 0; axis < field.rank(); ++axis) cells *= field.interior.extent(axis) + 2 * field.ghost[axis];
      size.cells_of[use.field.identity()] = cells;
    }
    if (body.index_list) size.counts = {size.cells_of.at(body.fields[*body.index_list].field.identity())};
    for (int axis = 0; !body.index_list && axis < body.rank; ++axis) {
      size.counts.push_back((task.box.extent(axis) + body.ranges[axis].step - 1) / body.ranges[axis].step);
    }
    return size;
  }

  CostReport of(const KernelTask& task) {
    KernelCost cost = kernel_cost(task.function, kind_, size_of_task(task), needed_);
    for (const FieldAccess& access : task.accesses) {
      const FieldPlan& field = plan_.fields[access.field];
      const bool overwrites =
          access.mode == Mode::must_write && field.components() == 1 && access.cells.contains(field.interior);
      if (overwrites) needed_.erase(field.field.identity());
    }
    for (const Reduction& reduction : task.function.body().reductions) {
      if (reduction.symbol) needed_.erase(reduction.symbol->identity());
    }
    pass_on(cost.inputs);
    return std::move(cost.report);
  }

  CostReport of(const ScalarTask& task) {
    const auto covering = needed_.extract(task.symbol.identity());
    for (const Input& input : task.function.body().inputs) {
      if (covering && input.symbol) pass_on({{input.symbol->identity(), covering.mapped()}});
    }
    return CostReport(kind_);
  }

  CostReport of(const RotateTask& task) {
    const auto owners = [&](std::size_t k) -> TagSet& {
      return needed_[plan_.fields[task.fields[k]].field.identity()];
    };
    for (std::size_t k = task.fields.size(); k-- > 1;) std::swap(owners(k - 1), owners(k));
    return CostReport(kind_);
  }

  CostReport of(const CallTask& task) {
    for (const int written : task.writes) {
      const TagSet owners = needed_[plan_.fields[written].field.identity()];
      for (const int read : task.reads) pass_on({{plan_.fields[read].field.identity(), owners}});
    }
    return CostReport(kind_);
  }

  CostReport of(const LoopTask& task) {
    return repeated(of(task.body), times_ != nullptr || task.until ? 1 : task.count);
  }

  CostReport of(const BranchTask& task) {
    const int depth = std::exchange(branch_depth_, counts_ != nullptr ? branch_depth_ + 1 : 0);
    const Coverage after = needed_;
    CostReport report = of(task.otherwise);
    const Coverage before_otherwise = std::exchange(needed_, after);
    report += of(task.then);
    pass_on(before_otherwise);
    branch_depth_ = depth;
    return report;
  }

  CostReport of(const QueuedTask& task) { return of(task.body); }
  CostReport of(const TiledTask& task) { return of(task.body); }
  CostReport of(const RankTask& /*task*/) { return CostReport(kind_); }

  const Plan& plan_;
  std::string kind_;
  const TaskTimes* times_;  // null within what is timed as one
  // Within that, the tasks in branches run less often than the whole, and have counts of their own.
  const TaskTimes* counts_ = nullptr;
  int branch_depth_ = 0;
  CostReport in_branches_;
  Coverage needed_;  // by the tasks that follow
  std::vector<RunProfile::Entry> entries_;
};

}  // namespace

std::string only_tag_kind(const Plan& plan) {
  std::set<std::string> kinds;
  for_each_task<KernelTask>(plan.reference, [&](const KernelTask& task) {
    for (const Tag& tag : task.function.tags()) kinds.insert(tag.kind);
  });
  kinds.erase(tags::stored.kind);
  kinds.erase(tags::named("").kind);
  if (kinds.size() > 1) {
    fail("a profile counts by one kind of tag, but there are both ", quote(*kinds.begin()), " and ",
         quote(*kinds.rbegin()), "; name the kind");
  }
  return kinds.empty() ? "" : *kinds.begin();
}

RunProfile profile_of_run(const Plan& plan, const std::string& kind, const TaskTimes& times) {
  PlanCost cost(plan, kind, &times);
  CostReport report = cost.of(plan.step);
  return {std::move(report), cost.entries()};
}

}  // namespace detail

CostReport attribute_cost(const Program& program, const std::string& kind, const Grid& grid) {
  const detail::Plan plan =
      detail::make_plan({.program = program, .grid = grid, .options = {.optimize = false}, .jit = no_jit});
  return detail::PlanCost(plan, kind, nullptr).of(plan.reference);
}

std::ostream& operator<<(std::ostream& out, const RunProfile& profile) {
  out << fmt::format("{:>10} {:>8}\n", "seconds", "runs");
  for (const RunProfile::Entry& entry : profile.entries) {
    out << fmt::format("{:>10.3e} {:>8}  {}", entry.seconds, entry.runs, entry.name);
    for (const Tag& tag : entry.tags)
      out << ' ' << detail::printed_name(tag.kind) << '=' << detail::printed_name(tag.value);
    out << '\n';
  }
  return out << '\n' << profile.cost;
}

}  // namespace weft
