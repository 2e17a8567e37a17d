#include "weft/plan/ranks/share_plan.hpp"

#include <algorithm>
#include <set>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/print_plan.hpp"
#include "weft/plan/ranks/clip_tiles.hpp"
#include "weft/plan/ranks/halo_flow.hpp"
#include "weft/plan/ranks/overlap_halos.hpp"
#include "weft/plan/ranks/reverse_exchanges.hpp"

namespace weft::detail {
namespace {

void append_all(const Block& tasks, Block& block) { block.insert(block.end(), tasks.begin(), tasks.end()); }

std::set<int> written_fields(const KernelTask& task) {
  std::set<int> fields;
  for (const FieldAccess& access : task.accesses) {
    if (access.writes()) fields.insert(access.field);
  }
  return fields;
}

/// Whether the field can wait for the end of a run to be put together: only this kernel uses it, and each element
/// belongs to one row of its list, as with the traces of receivers.
bool is_output_only(const Plan& plan, const KernelTask& writer, int number) {
  const FieldPlan& field = plan.fields[number];
  const std::optional<Field> list = field.field.list();
  if (writer.role != Role::receivers && (!list || plan.fields[plan.number_of(*list)].written)) return false;
  int users = 0;
  for_each_task<KernelTask>(plan.reference, [&](const KernelTask& task) {
    users += static_cast<int>(std::ranges::count(task.accesses, number, &FieldAccess::field) > 0);
  });
  for_each_task<CallTask>(plan.reference, [&](const CallTask& call) {
    users += static_cast<int>(std::ranges::count(call.reads, number) + std::ranges::count(call.writes, number));
  });
  return users == 1 && !field.split && !field.rotated && !field.is_temporary();
}

class PlanSharing {
 public:
  explicit PlanSharing(const Plan& plan)
      : plan_(plan), own_(plan.grid.sharing()->process), shares_(plan, plan.grid.sharing()->decomposition) {
    for (const FieldPlan& field : plan.fields) halos_.push_back(field.halo);
  }

  void run(Plan& plan) {
    HaloFlow flow(shares_, own_);
    Block step = repeated(plan_.step, flow, plan.opening);
    for (const auto& [field, reversal] : at_ends_) {
      append_all(reversal.before, plan.opening);
      append_all(reversal.after, plan.closing);
    }
    plan.step = std::move(step);
    for (int number = 0; number < std::ssize(plan.fields); ++number) {
      plan.fields[number].halo = halos_[plan.fields[number].alias_set];
      plan.fields[number].part = shares_.part(own_, number);
    }
  }

 private:
  /// A block that follows itself. What it reads first and leaves fresh is fetched once, in `before`.
  Block repeated(const Block& body, HaloFlow& flow, Block& before) {
    auto known = lasting_.find(&body);
    if (known == lasting_.end()) {
      HaloFlow trial(shares_, own_);
      shared(body, trial);
      known = lasting_.emplace(&body, trial.lasting()).first;
    }
    known->second.for_each([&](int process, const Patch& patch) { flow.need(process, patch); });
    flow.flush(before);
    flow.keep_only(known->second);
    return shared(body, flow);
  }

  Block shared(const Block& tasks, HaloFlow& flow) {
    Block block;
    for (const Task& task : tasks)
      std::visit([&](const auto& action) { this->append(action, flow, block); }, task.action);
    flow.flush(block);
    return block;
  }

  /// Makes the arrays large enough for a process to touch these cells.
  void make_room(int process, int number, const Box& cells, const std::string& user) {
    const FieldPlan& field = plan_.fields[number];
    const Box part = shares_.part(process, number);
    for (int axis = 0; axis < field.rank() && !cells.empty(); ++axis) {
      const std::int64_t depth = std::max(part.lower[axis] - cells.lower[axis], cells.upper[axis] - part.upper[axis]);
      if (field.given && depth > field.halo[axis]) {
        fail(user, " needs ", depth, " ghost layers on axis ", axis, " for the cells of other ranks, but the array of ",
             quote(field.field.name()), " has ", field.halo[axis], "; give it, or the Simulation, a larger '.ghost'");
      }
      halos_[field.alias_set][axis] = std::max(halos_[field.alias_set][axis], depth);
    }
  }

  std::vector<KernelTask> tasks_of_all(const KernelTask& task) const {
    std::vector<KernelTask> tasks;
    tasks.reserve(shares_.processes());
    for (int process = 0; process < shares_.processes(); ++process) tasks.push_back(shares_.task_of(process, task));
    const bool reduces = std::ranges::any_of(task.function.body().reductions,
                                             [](const Reduction& reduction) { return reduction.symbol.has_value(); });
    if (reduces && shares_.split_axes(task) != 0)
      tasks[own_].partners = shares_.in_line_with(own_, shares_.split_axes(task));
    const Body& body = task.function.body();
    if (body.reduces_into_field && (shares_.split_axes(task) & body.ordered_axes) != 0) {
      for (int process = 0; process < shares_.processes(); ++process) {
        if (!tasks[process].box.empty()) tasks[own_].sharers.push_back(process);
      }
    }
    return tasks;
  }

  /// By field, but for those that wait for the end of the run.
  std::map<int, ReverseExchange> reversals_of(const KernelTask& task, std::span<const KernelTask> tasks) {
    std::map<int, ReverseExchange> reversals;
    for (const int field : written_fields(task)) {
      std::optional<ReverseExchange> reversal = plan_reverse_exchange(shares_, task, tasks, field);
      if (!reversal) continue;
      const bool can_wait = reversal->needs_current && is_output_only(plan_, task, field);
      (can_wait ? at_ends_ : reversals).insert_or_assign(field, std::move(*reversal));
    }
    return reversals;
  }

  void append(const KernelTask& task, HaloFlow& flow, Block& block) {
    if (flow.takes_as_moves(task)) return;
    const std::vector<KernelTask> tasks = tasks_of_all(task);
    const std::map<int, ReverseExchange> reversals = reversals_of(task, tasks);
    for (int process = 0; process < shares_.processes(); ++process) {
      if (tasks[process].box.empty()) continue;
      for (const FieldAccess& access : tasks[process].accesses) {
        make_room(process, access.field, access.cells, task.label);
        const auto reversal = reversals.find(access.field);
        const bool is_reversed = reversal != reversals.end();
        const bool is_needed =
            access.writes() ? is_reversed && reversal->second.needs_current : !(is_reversed && reversal->second.joins);
        if (is_needed) flow.need(process, task, access);
      }
    }
    const auto is_prepared = [](const auto& entry) { return entry.second.needs_current || entry.second.joins; };
    if (std::ranges::any_of(reversals, is_prepared)) flow.flush(block);
    for (const auto& [field, reversal] : reversals) append_all(reversal.before, block);
    // Moves that this kernel has no use for wait, so that they share the messages of later ones.
    const bool waits =
        std::ranges::any_of(task.accesses, [&](const FieldAccess& access) { return flow.is_under_way(access.field); });
    append_overlapped(plan_, waits ? flow.take() : std::make_shared<Exchange>(), tasks[own_], block);
    for (const auto& [field, reversal] : reversals) append_all(reversal.after, block);
    flow.note_stores(task);
  }

  void append(const TiledTask& tiled, HaloFlow& flow, Block& block) {
    const Effects effects = effects_of(plan_, {tiled});
    const auto changes = [&](int field) { return effects.writes.contains(plan_.fields[field].field.identity()); };
    const auto forget_changing = [&](HaloFlow& of) {
      for (int field = 0; field < std::ssize(plan_.fields); ++field) {
        if (changes(field)) of.forget(field);
      }
    };
    TiledTask own = tiled;
    std::vector<std::pair<int, Patch>> each_time_block;
    for (int process = 0; process < shares_.processes(); ++process) {
      ClippedTiles clipped = clip_tiles(shares_, process, tiled);
      for (int field = 0; field < std::ssize(clipped.touched); ++field)
        make_room(process, field, clipped.touched[field], "a time block");
      for (const Patch& patch : clipped.fetched)
        changes(patch.field) ? void(each_time_block.emplace_back(process, patch)) : flow.need(process, patch);
      if (process == own_) own.schedule.parts = std::move(clipped.parts);
    }
    flow.flush(block);
    forget_changing(flow);
    HaloFlow alone = flow;
    own.alone = shared(tiled.alone, alone);

    own.opening.clear();
    for (const Task& task : tiled.opening) append(*task.as<KernelTask>(), flow, own.opening);
    for (const auto& [process, patch] : each_time_block) flow.need(process, patch);
    flow.flush(own.opening);
    forget_changing(flow);

    Block after;
    for_each_task<KernelTask>(own.body, [&](KernelTask& task) {
      const std::vector<KernelTask> tasks = tasks_of_all(task);
      for (const auto& [field, reversal] :
           task.role == Role::receivers ? reversals_of(task, tasks) : std::map<int, ReverseExchange>{}) {
        append_all(reversal.before, block);
        append_all(reversal.after, after);
      }
      task.box = tasks[own_].box;
      task.partners = tasks[own_].partners;
      task.picks_rows = tasks[own_].picks_rows;
    });
    own.schedule.span = span_of(own);
    block.push_back({std::move(own)});
    append_all(after, block);
  }

  static Box span_of(const TiledTask& tiled) {
    Box span{tiled.schedule.span.lower, tiled.schedule.span.lower};
    for (const auto& step : tiled.schedule.parts) {
      for (const std::vector<TilePart>& parts : step) {
        for (const TilePart& part : parts) span = hull(span, moved(part.box, part.skew));
      }
    }
    return span.empty() ? tiled.schedule.span : span;
  }

  static void append(const RotateTask& task, HaloFlow& flow, Block& block) {
    flow.flush(block);
    flow.rotate(task);
    block.push_back({task});
  }

  /// The user's function finds the cells of other ranks in the ghosts of what it reads.
  void append(const CallTask& call, HaloFlow& flow, Block& block) {
    for (const int number : call.reads) {
      const FieldPlan& field = plan_.fields[number];
      for (int process = 0; process < shares_.processes(); ++process) {
        const Box cells =
            intersection(grown(shares_.part(process, number), field.ghost), grown(field.interior, field.ghost));
        for (int component = 0; component < field.components(); ++component)
          flow.need(process, {number, component, cells});
      }
    }
    flow.flush(block);
    for (const int field : call.writes) flow.forget(field);
    block.push_back({call});
  }

  void append(const LoopTask& loop, HaloFlow& flow, Block& block) {
    LoopTask own = loop;
    own.body = repeated(loop.body, flow, block);
    block.push_back({std::move(own)});
  }

  void append(const BranchTask& branch, HaloFlow& flow, Block& block) {
    flow.flush(block);
    HaloFlow otherwise = flow;
    block.push_back({BranchTask{branch.condition, shared(branch.then, flow), shared(branch.otherwise, otherwise)}});
    flow.join(otherwise);
  }

  static void append(const auto& other, HaloFlow& /*flow*/, Block& block) { block.push_back({other}); }

  const Plan& plan_;
  int own_;
  Shares shares_;
  std::vector<Index> halos_;  // by alias set
  std::map<const Block*, HaloCells> lasting_;
  std::map<int, ReverseExchange> at_ends_;
};

}  // namespace

void share_plan(Plan& plan) {
  for (FieldPlan& field : plan.fields) field.part = field.interior;
  std::ostringstream text;
  print_plan(text, plan);
  plan.fingerprint = std::hash<std::string>()(text.str());
  PlanSharing(plan).run(plan);
}

}  // namespace weft::detail
