#include "weft/plan/print_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ostream>
#include <set>
#include <utility>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/stage_function.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/ranks/kernel_split.hpp"
#include "weft/plan/ranks/traffic.hpp"
#include "weft/plan/tile_trials.hpp"

namespace weft::detail {
namespace {

bool is_boundary(const Task& task) { return task.as<KernelTask>() != nullptr && task.as<KernelTask>()->halo; }

std::string counted(std::int64_t count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

/// Those that each cell computes, apart from its loads. A loop's body counts once.
std::int64_t operations_in(const Body& body) {
  return std::ranges::count_if(reachable(body, effect_roots(body)), [&](NodeId id) {
    const Op op = body[id].op;
    return body.varies(id) != 0 && op != Op::load && op != Op::coord && op != Op::bound_index;
  });
}

class PlanPrinter {
 public:
  PlanPrinter(std::ostream& out, const Plan& plan, VectorWidth width)
      : out_(out), plan_(plan), width_(std::move(width)) {
    for_each_task<TiledTask>(plan.step, [&](const TiledTask& tiled) {
      if (tiled.schedule.memory == TileMemory::cache && !tiled.schedule.is_independent())
        rolling_.insert(tiled.schedule.scratch.begin(), tiled.schedule.scratch.end());
    });
  }

  void print(const FieldPlan& field, int number) {
    if (field.contents || field.copy_of) return;
    out_ << "  " << name(number) << ": ";
    if (field.storage == Storage::none) {
      out_ << "not stored\n";
      return;
    }
    out_ << field.dtype << ' ' << field.interior;
    if (field.part != field.interior) out_ << ", here " << field.part;
    if (field.components() > 1) out_ << ", components " << field.field.options().components;
    if (!is_zero(field.ghost)) out_ << ", ghost " << field.ghost;
    if (field.halo != field.ghost) out_ << ", halo " << field.halo;
    if (field.storage == Storage::scratch)
      out_ << (rolling_.contains(number) ? ", in a rolling window" : ", one tile") << " for each thread";
    if (field.owner != number) out_ << ", in the array of " << name(field.owner);
    out_ << '\n';
  }

  void print(const Block& block) {
    indent_ += "  ";
    print_in_line(block);
    indent_.resize(indent_.size() - 2);
  }

 private:
  void print_in_line(const Block& block) {
    for (auto task = block.begin(); task != block.end();) {
      const auto end = std::find_if_not(task, block.end(), is_boundary);
      if (end - task > 1) {
        print_boundaries({std::exchange(task, end), end});
      } else {
        std::visit([&](const auto& action) { print(action); }, task++->action);
      }
    }
  }

  [[nodiscard]] std::string name(int field) const { return quote(plan_.fields[field].field.name()); }

  [[nodiscard]] std::string names(const std::set<int>& fields) const {
    std::string text;
    for (const int field : fields) text += (text.empty() ? "" : ", ") + name(field);
    return text;
  }

  [[nodiscard]] std::int64_t bytes_per_cell(const KernelTask& task) const {
    double bytes = 0;
    for (const FieldAccess& access : task.accesses) bytes += size_of(plan_.fields[access.field].dtype);
    if (task.function.body().index_list || task.box.cells() <= 1) return std::llround(bytes);
    // Within tiles, a rank's kernel keeps the accesses of all ranks.
    const Box& cells = is_in_tiles_ && task.split ? task.split->cells : task.box;
    return std::llround(bytes_moved(plan_, task) / static_cast<double>(cells.cells()));
  }

  void print(const KernelTask& task) {
    const CreateKernelConfig& config = task.function.config();
    out_ << indent_ << task.label;
    if (task.is_idle) {
      out_ << ", on other ranks\n";
      return;
    }
    if (task.box.rank() > 0) out_ << (task.dense ? " on " : " within ") << task.box;
    if (config.sweep)
      out_ << (config.sweep->backward ? ", backward" : ", forward") << " along axis " << config.sweep->axis;
    if (!task.inlined.empty()) out_ << ", with " << names(task.inlined) << " inlined";
    if (task.shares_launch) out_ << ", in the same launch";
    for (const Tag& tag : task.function.tags()) out_ << " #" << tag;
    out_ << ": " << counted(bytes_per_cell(task), "byte") << " and "
         << counted(operations_in(task.function.body()), "operation") << (config.index_field ? " a row" : " a cell");
    if (const std::optional<int> lanes = width_ ? width_(task) : std::nullopt) out_ << ", vector width " << *lanes;
    out_ << '\n';
  }

  void print_boundaries(std::span<const Task> tasks) {
    std::set<int> fields;
    TagSet tags;
    double bytes = 0;
    std::int64_t launches = 0;
    for (const Task& task : tasks) {
      const KernelTask& kernel = *task.as<KernelTask>();
      fields.insert(kernel.halo->field);
      tags.merge(kernel.function.tags());
      bytes += bytes_moved(plan_, kernel);
      launches += kernel.shares_launch && &task != tasks.data() ? 0 : 1;
    }
    out_ << indent_ << "the boundaries of " << names(fields);
    for (const Tag& tag : tags) out_ << " #" << tag;
    out_ << ": " << tasks.size() << " kernels";
    if (launches < std::ssize(tasks)) out_ << " in " << launches << (launches == 1 ? " launch" : " launches");
    out_ << ", which move " << std::llround(bytes) << " bytes in all\n";
  }

  void print(const ScalarTask& task) {
    out_ << indent_ << (is_own_symbol(task.symbol) ? "the condition" : "the scalar " + quote(task.symbol.name()))
         << '\n';
  }

  void print(const RotateTask& task) {
    out_ << indent_ << (task.fields.size() == 2 ? "swap" : "rotate");
    for (const int field : task.fields) out_ << ' ' << name(field);
    out_ << '\n';
  }

  void print(const CallTask& task) { out_ << indent_ << "call " << quote(task.call.name) << '\n'; }

  void print(const RankTask& task) {
    constexpr std::array verbs{"remember ", "clear ", "send ", "progress on ", "receive "};
    out_ << indent_ << verbs.at(static_cast<int>(task.kind)) << task.exchange->label;
    if (task.kind == RankTask::Kind::send) {
      const auto [messages, bytes] = traffic_of(plan_, *task.exchange);
      out_ << ": " << bytes << " bytes in " << counted(messages, "message");
    }
    out_ << '\n';
  }

  void print(const LoopTask& loop) {
    out_ << indent_ << "repeat " << (loop.until ? "until the condition holds, at most " : "")
         << counted(loop.count, "time") << ":\n";
    print(loop.body);
  }

  void print(const BranchTask& branch) {
    out_ << indent_ << "if the condition holds:\n";
    print(branch.then);
    if (branch.otherwise.empty()) return;
    out_ << indent_ << "otherwise:\n";
    print(branch.otherwise);
  }

  void print(const QueuedTask& queued) {
    out_ << indent_ << "as a graph";
    const char* separator = ", with these on the device: ";
    for (const SymbolPlan& entry : queued.symbols) {
      if (!is_own_symbol(entry.symbol)) out_ << std::exchange(separator, ", ") << quote(entry.symbol.name());
    }
    out_ << ":\n";
    print(queued.body);
  }

  void print(const TiledTask& tiled) {
    if (tiled.is_set_aside()) {
      print_in_line(tiled.alone);
    } else {
      print_tiles(tiled);
    }
    if (tiled.trials) print(*tiled.trials);
  }

  void print_tiles(const TiledTask& tiled) {
    if (const auto& [fields, least_steps] = tiled.copies; !fields.empty()) {
      out_ << indent_ << "in working copies of the given arrays among " << names(fields);
      if (least_steps > 1) out_ << ", where " << least_steps << " steps or more run in a row";
      out_ << '\n';
    }
    if (!tiled.opening.empty()) {
      out_ << indent_ << "before each time block, to fill the deep halos:\n";
      print(tiled.opening);
    }
    const Schedule& schedule = tiled.schedule;
    const char* way = schedule.is_independent() ? "in independent tiles of " : "in skewed tiles of ";
    if (schedule.order == TileOrder::overlapped) way = "in overlapping tiles of ";
    if (schedule.memory == TileMemory::device) way = "streamed from the host in blocks of ";
    if (schedule.memory == TileMemory::shared)
      way = schedule.is_independent() ? "as one kernel, in columns of " : "as one kernel, in overlapping tiles of ";
    if (tiled.trials && tiled.trials->obstacle()) {
      out_ << indent_ << "one by one, with their redundant halos";
    } else {
      out_ << indent_ << way << schedule.shape;
    }
    if (schedule.slice > 0) out_ << " and slices of " << schedule.slice;
    if (schedule.steps() > 1) out_ << ", time-blocked with up to " << schedule.steps() << " steps in a pass";
    out_ << ":\n";
    // Where the kernels become one, they have no vectors of their own.
    const VectorWidth width = std::exchange(width_, schedule.memory == TileMemory::shared ? VectorWidth() : width_);
    is_in_tiles_ = true;
    print(tiled.body);
    is_in_tiles_ = false;
    width_ = width;
  }

  void print(const TileTrials& trials) {
    // One time by itself compares nothing.
    if (trials.results().size() < 2) return;
    out_ << indent_ << "measured, for one repetition:\n";
    for (const auto& [size, seconds] : trials.results()) {
      out_ << indent_ << "  " << fmt::format("{:.3g} ms ", 1e3 * seconds);
      size.shape.empty() ? out_ << "without tiles" : out_ << "in tiles of " << size.shape;
      if (size.slice > 0) out_ << ", slices of " << size.slice;
      if (size.steps > 1) out_ << " and " << size.steps << " steps";
      out_ << (size == (trials.obstacle() ? TileSize{} : trials.best()) ? ", which is in use\n" : "\n");
    }
  }

  std::ostream& out_;
  const Plan& plan_;
  VectorWidth width_;
  std::set<int> rolling_;
  std::string indent_;
  bool is_in_tiles_ = false;
};

/// Those of pipelines that a run has had to give up say why.
std::vector<std::string> current_reasons(const Plan& plan) {
  std::vector<std::string> reasons = plan.reasons;
  for_each_task<TiledTask>(plan.step, [&](const TiledTask& tiled) {
    if (!tiled.trials || !tiled.trials->obstacle()) return;
    const auto claim = std::ranges::find(reasons, tiled.trials->subject + tiled.trials->claim);
    if (claim != reasons.end())
      *claim = concat(tiled.trials->subject, " runs as single kernels after all: ", *tiled.trials->obstacle());
  });
  return reasons;
}

}  // namespace

void print_plan(std::ostream& out, const Plan& plan, const VectorWidth& width) {
  PlanPrinter printer(out, plan, width);
  out << "fields";
  if (!std::ranges::is_sorted(plan.axis_order))
    out << ", with the axes in the order " << plan.axis_order << " from the fastest";
  out << ":\n";
  for (int number = 0; number < std::ssize(plan.fields); ++number) printer.print(plan.fields[number], number);
  if (!plan.opening.empty()) out << "before each run:\n";
  printer.print(plan.opening);
  out << "each step:\n";
  printer.print(plan.step);
  if (!plan.closing.empty()) out << "after each run:\n";
  printer.print(plan.closing);
  if (!plan.reasons.empty()) out << "reasons:\n";
  std::set<std::string> given;
  for (const std::string& reason : current_reasons(plan)) {
    if (given.insert(reason).second) out << "  " << reason << '\n';
  }
}

}  // namespace weft::detail
