#include "weft/plan/ranks/share_plan.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/print_plan.hpp"
#include "weft/plan/ranks/clip_tiles.hpp"
#include "weft/plan/ranks/halo_flow.hpp"
#include "weft/plan/ranks/local_copies.hpp"
#include "weft/plan/ranks/neighbours.hpp"
#include "weft/plan/ranks/overlap_halos.hpp"
#include "weft/plan/ranks/pipeline_sweeps.hpp"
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
  return users == 1 && !field.is_split() && !field.copy_of && !field.rotated && !field.is_temporary();
}

void check_own_rows(const Plan& plan, const KernelTask& task) {
  const std::optional<Field>& list = task.function.config().index_field;
  for (const FieldAccess& access : task.accesses) {
    const Field& field = plan.fields[access.field].field;
    if (!plan.fields[access.field].own_rows || field.list().value_or(field) == list) continue;
    fail("each rank has its own rows of ", quote(field.name()), ", so ", task.label,
         " can use them only with that list as its 'index_field'; or give all ranks the same list");
  }
}

/// Gives each kernel its split and its copies, and returns the halos that its other accesses need, by alias set.
class KernelPlacing {
 public:
  explicit KernelPlacing(Plan& plan) : plan_(plan), shares_(plan) {}

  std::vector<Index> run() {
    place(plan_.step);
    std::vector<Index> halos;
    halos.reserve(plan_.fields.size());
    for (const FieldPlan& field : plan_.fields) halos.push_back(field.halo);
    for (const auto& [field, depths] : depths_) {
      Index& halo = halos[plan_.fields[field].alias_set];
      std::ranges::transform(halo, depths, halo.begin(), std::ranges::max);
    }
    return halos;
  }

 private:
  void place(Block& block) {
    for (Task& task : block) {
      if (auto* kernel = task.as<KernelTask>()) place(*kernel);
      auto* tiled = task.as<TiledTask>();
      if (tiled == nullptr) {
        for_each_block(task, [&](Block& inner) { place(inner); });
        continue;
      }
      *tiled = with_splits(shares_, std::move(*tiled));
      for (int field = 0; const Index& depths : halos_for_tiles(shares_, *tiled)) depths_.emplace(field++, depths);
      place(tiled->opening);
      place(tiled->alone);
    }
  }

  void place(KernelTask& task) {
    check_own_rows(plan_, task);
    task = with_split(shares_, task);
    // A periodic copy that would leave the process becomes messages.
    if (task.joins_ends()) return;
    use_local_copies(plan_, task);
    std::set<int> fields;
    for (const FieldAccess& access : task.accesses) fields.insert(access.field);
    for (const int field : fields) {
      const auto is_of_field = [&](const FieldAccess& access) { return access.field == field; };
      depths_.emplace(field, overhang_of(shares_, task, is_of_field).depth);
    }
  }

  Plan& plan_;
  Shares shares_;
  std::multimap<int, Index> depths_;
};

/// Says what does not get smaller with more processes.
void note_repeated_work(Plan& plan) {
  const Shares shares(plan);
  if (shares.decomposition().processes() == 1) return;
  std::set<int> whole;
  for_each_task<KernelTask>(plan.step, [&](const KernelTask& task) {
    for (const FieldAccess& access : task.accesses) {
      const FieldPlan& field = plan.fields[access.field];
      if (field.rank() > 0 && !field.contents && !field.copy_of && !field.own_rows &&
          shares.split_axes(access.field) == 0)
        whole.insert(access.field);
    }
    const Varies axes = task.split->axes();
    const bool is_cut = task.split->axes_across(with_any_axis) != 0;
    if (is_cut || task.halo || task.box.cells() <= 1) return;
    plan.reasons.push_back(concat(task.label, " is computed whole on ", axes == 0 ? "every rank" : "one rank",
                                  ", where it moves ", std::llround(bytes_moved(plan, task)), " bytes"));
  });
  for (const int field : whole) {
    plan.reasons.push_back(concat(quote(plan.fields[field].field.name()), " is held whole on every rank, in ",
                                  std::llround(plan.fields[field].bytes()), " bytes"));
  }
}

class PlanSharing {
 public:
  PlanSharing(const Plan& plan, std::vector<int> neighbours)
      : plan_(plan), shares_(plan), own_(shares_.own()), neighbours_(std::move(neighbours)) {}

  void run(Plan& plan) {
    HaloFlow flow(shares_, neighbours_);
    Block step = repeated(plan_.step, flow, plan.opening);
    for (const auto& [field, reversal] : at_ends_) {
      append_all(reversal.before, plan.opening);
      append_all(reversal.after, plan.closing);
    }
    plan.step = std::move(step);
  }

 private:
  [[nodiscard]] std::set<int> changed_fields(const Block& block) const {
    const Effects effects = effects_of_all(plan_, block);
    std::set<int> fields;
    for (int number = 0; number < std::ssize(plan_.fields); ++number) {
      if (effects.writes.contains(plan_.fields[number].field.identity()))
        fields.insert({number, plan_.source_of(number)});
    }
    return fields;
  }

  /// A block that follows itself. What it reads first and leaves fresh is fetched once, in `before`.
  Block repeated(const Block& body, HaloFlow& flow, Block& before) {
    auto known = lasting_.find(&body);
    if (known == lasting_.end()) {
      HaloFlow trial(shares_, neighbours_);
      shared(body, trial);
      known = lasting_.emplace(&body, trial.lasting()).first;
    }
    known->second.for_each([&](int process, const Patch& patch) { flow.need(process, patch); });
    flow.flush(before);
    for (const int field : changed_fields(body)) flow.keep_only(known->second, field);
    return shared(body, flow);
  }

  Block shared(const Block& tasks, HaloFlow& flow) {
    Block block;
    for (const Task& task : tasks)
      std::visit([&](const auto& action) { this->append(action, flow, block); }, task.action);
    flow.flush(block);
    return block;
  }

  /// By field, but for those that wait for the end of the run.
  std::map<int, ReverseExchange> reversals_of(const KernelTask& task) {
    std::map<int, ReverseExchange> reversals;
    for (const int field : written_fields(task)) {
      std::optional<ReverseExchange> reversal = plan_reverse_exchange(shares_, task, field);
      if (!reversal) continue;
      const bool can_wait = reversal->needs_current && is_output_only(plan_, task, field);
      (can_wait ? at_ends_ : reversals).insert_or_assign(field, std::move(*reversal));
    }
    return reversals;
  }

  void need_elements(const KernelTask& task, const std::map<int, ReverseExchange>& reversals, HaloFlow& flow) const {
    const KernelSplit& split = *task.split;
    const bool has_pipeline = is_pipelined(task);
    for (const int process : neighbours_) {
      const std::optional<Box> cells = cells_at(shares_, split, shares_.position(process), split.cells);
      if (!cells || split.chosen_place) continue;
      for (const FieldAccess& access : task.accesses) {
        const auto reversal = reversals.find(access.field);
        const bool is_reversed = reversal != reversals.end();
        const bool is_needed =
            access.writes() ? is_reversed && reversal->second.needs_current : !(is_reversed && reversal->second.joins);
        if (!is_needed) continue;
        BoxSet needed = elements_of(plan_, access, *cells);
        if (has_pipeline) needed.remove(swept_before(plan_, task, access, *cells));
        for (const Box& elements : needed) flow.need(process, task, access, elements);
      }
    }
  }

  void append(const KernelTask& task, HaloFlow& flow, Block& block) {
    if (flow.takes_as_moves(task)) return;
    const std::map<int, ReverseExchange> reversals = reversals_of(task);
    flow.note_rings(task);
    need_elements(task, reversals, flow);
    const auto is_prepared = [](const auto& entry) { return entry.second.needs_current || entry.second.joins; };
    if (std::ranges::any_of(reversals, is_prepared) || is_pipelined(task)) flow.flush(block);
    for (const auto& [field, reversal] : reversals) append_all(reversal.before, block);
    // Moves that this kernel has no use for wait, so that they share the messages of later ones.
    const auto is_under_way = [&](const FieldAccess& access) { return flow.is_under_way(access.field); };
    const bool waits = std::ranges::any_of(task.accesses, is_under_way) || !task.rings.empty() ||
                       overhang_of(shares_, task, [](const FieldAccess&) { return true; }).crosses;
    if (is_pipelined(task)) {
      append_pipeline(shares_, task, block);
    } else {
      append_overlapped(plan_, waits ? flow.take() : std::make_shared<Exchange>(), task_of(shares_, own_, task), block);
    }
    for (const auto& [field, reversal] : reversals) append_all(reversal.after, block);
    flow.note_stores(task);
  }

  void append(const TiledTask& tiled, HaloFlow& flow, Block& block) {
    const std::set<int> changed = changed_fields({{tiled}});
    const auto forget_changing = [&] {
      for (const int field : changed) flow.forget(field);
    };
    TiledTask own = tiled;
    std::vector<std::pair<int, Patch>> each_time_block;
    for (const int process : neighbours_) {
      ClippedTiles clipped = clip_tiles(shares_, shares_.position(process), tiled);
      for (const Patch& patch : clipped.fetched) {
        changed.contains(patch.field) ? void(each_time_block.emplace_back(process, patch)) : flow.need(process, patch);
      }
      if (process == own_) own.schedule.parts = std::move(clipped.parts);
    }
    // Time blocks repeat their opening, so it holds only what changes. One step gets all that it needs in one exchange.
    const bool has_opening = tiled.schedule.steps() > 1;
    if (has_opening) {
      flow.flush(block);
      forget_changing();
    }
    HaloFlow alone = flow;
    own.alone = shared(tiled.alone, alone);

    own.opening.clear();
    Block& opening = has_opening ? own.opening : block;
    for (const Task& task : tiled.opening) append(*task.as<KernelTask>(), flow, opening);
    for (const auto& [process, patch] : each_time_block) flow.need(process, patch);
    flow.flush(opening);
    forget_changing();

    Block after;
    for_each_task<KernelTask>(own.body, [&](KernelTask& task) {
      for (const auto& [field, reversal] :
           task.role == Role::receivers ? reversals_of(task) : std::map<int, ReverseExchange>{}) {
        append_all(reversal.before, block);
        append_all(reversal.after, after);
      }
      const KernelTask part = task_of(shares_, own_, task);
      task.box = part.box;
      task.picks_rows = part.picks_rows;
    });
    own.schedule.span = span_of(own);
    const bool are_columns = own.schedule.memory == TileMemory::shared && own.schedule.is_independent();
    if (!are_columns || !own.schedule.parts.front().front().empty()) block.push_back({std::move(own)});
    append_all(after, block);
  }

  static Box span_of(const TiledTask& tiled) {
    Box span{tiled.schedule.span.lower, tiled.schedule.span.lower};
    for (const auto& step : tiled.schedule.parts) {
      for (const std::vector<TilePart>& parts : step) {
        for (const TilePart& part : parts) span = hull(span, moved(part.scaled_box(), part.skew));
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
      for (const int process : neighbours_) {
        const Box part = shares_.part(process, number);
        if (part.empty() || !field.is_split()) continue;
        const Box cells = grown(part, field.ghost);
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
  Shares shares_;
  int own_;
  std::vector<int> neighbours_;
  std::map<const Block*, HaloCells> lasting_;
  std::map<int, ReverseExchange> at_ends_;
};

}  // namespace

void share_plan(Plan& plan) {
  // What an outer plan has settled for this process alone must stay out of the fingerprint.
  for (FieldPlan& field : plan.fields) {
    field.part = field.interior;
    if (field.is_transient() && plan.is_applied) field.storage = Storage::none;
  }
  std::ostringstream text;
  print_plan(text, plan);
  plan.fingerprint = std::hash<std::string>()(text.str());

  const std::vector<Index> halos = KernelPlacing(plan).run();
  note_repeated_work(plan);
  const Shares shares(plan);
  PlanSharing(plan, find_neighbours(shares, halos)).run(plan);
  for (int number = 0; number < std::ssize(plan.fields); ++number) {
    FieldPlan& field = plan.fields[number];
    field.halo = halos[field.alias_set];
    if (!field.copy_of) field.part = field.own_rows.value_or(shares.part(shares.own(), number));
  }
}

}  // namespace weft::detail
