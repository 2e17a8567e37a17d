#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <set>
#include <utility>

#include "tools/weft/json.hpp"
#include "tools/weft/timing/timing.hpp"
#include "weft/ir/cost/attribute_cost.hpp"
#include "weft/ir/kernel/printer.hpp"
#include "weft/jit/cpu/tile_launch.hpp"
#include "weft/plan/stage_names.hpp"
#include "weft/runtime/files/atomic_file.hpp"
#include "weft/sim/engine/engine.hpp"

namespace weft::tool {
namespace {

using detail::Block;
using detail::KernelTask;
using detail::Task;
using detail::TaskTime;
using detail::TiledTask;

/// Times the tasks of a Simulation while it lives. Within tiles, it sums what the threads spend in each kernel.
class TaskClock final : public detail::LaunchWatch {
 public:
  explicit TaskClock(Simulation& simulation) : runner_(detail::engine_of(simulation).runner()) {
    runner_.time_tasks(&times_, this);
  }
  TaskClock(const TaskClock&) = delete;
  TaskClock& operator=(const TaskClock&) = delete;
  ~TaskClock() override { runner_.time_tasks(nullptr); }

  void whole_call(const KernelTask& /*task*/, const Invocation& /*invocation*/,
                  const detail::CallContext& /*context*/) override {}
  void in_tiles(const KernelTask& task, detail::TileLaunch& launch) override { launch.time_into(busy_[&task]); }

  void reset() {
    for (auto& [task, time] : times_) time = {};
    for (auto& [task, nanoseconds] : busy_) nanoseconds = 0;
  }

  [[nodiscard]] TaskTime of(const Task& task) const { return times_.contains(&task) ? times_.at(&task) : TaskTime{}; }
  [[nodiscard]] double busy(const KernelTask& task) const {
    return busy_.contains(&task) ? static_cast<double>(busy_.at(&task)) : 0;
  }

 private:
  detail::Runner& runner_;
  detail::TaskTimes times_;
  std::map<const KernelTask*, std::atomic<std::int64_t>> busy_;
};

/// A step without its loops, branches and tiles, in which each kernel has a time of its own.
class FlatStep {
 public:
  FlatStep(Simulation& simulation, const TaskClock& clock) : plan_(simulation.plan()), clock_(clock) {
    add(simulation.plan().step);
    // A plan does not know how many rows the lists of points have.
    for (int number = 0; number < std::ssize(plan_.fields); ++number) {
      detail::FieldPlan& field = plan_.fields[number];
      if (field.is_list() && field.interior.empty())
        field.interior = detail::engine_of(simulation).own_array(number).box();
    }
  }

  /// Kernels of one name, such as the faces of a boundary, are one row.
  std::vector<ProfileRow> kernels() {
    std::vector<ProfileRow> rows;
    for (const Entry& entry : entries_) {
      if (entry.time.runs == 0) continue;
      plan_.step = {*entry.task};
      const Cost cost = detail::profile_of_run(plan_, "", {{plan_.step.data(), entry.time}}).cost.total();
      std::string name;
      detail::for_each_task<KernelTask>(
          entry.task->as<TiledTask>() != nullptr ? entry.task->as<TiledTask>()->body : plan_.step,
          [&](const KernelTask& kernel) { name += (name.empty() ? "" : "+") + detail::kernel_name(plan_, kernel); });
      const auto known = std::ranges::find(rows, name, &ProfileRow::name);
      ProfileRow& row = known != rows.end() ? *known : rows.emplace_back(ProfileRow{name});
      row.seconds += entry.time.seconds;
      row.flops += static_cast<double>(cost.flops);
      row.bytes += static_cast<double>(cost.bytes);
      row.in_tiles |= entry.in_tiles;
    }
    return rows;
  }

  CostReport cost_by(const std::string& kind) {
    plan_.step.clear();
    for (const Entry& entry : entries_) plan_.step.push_back(*entry.task);
    detail::TaskTimes times;
    for (std::size_t position = 0; position < entries_.size(); ++position)
      times[&plan_.step[position]] = entries_[position].time;
    return detail::profile_of_run(plan_, kind, times).cost;
  }

 private:
  struct Entry {
    const Task* task;
    TaskTime time{};  ///< none for scalars and swaps, which only hand tags on
    bool in_tiles = false;
  };

  void add(const Block& block) {
    for (const Task& task : block) {
      const auto* tiled = task.as<TiledTask>();
      if (tiled != nullptr && tiled->is_set_aside()) {
        add(tiled->alone);
      } else if (tiled != nullptr && tiled->schedule.memory == detail::TileMemory::cache) {
        add_tiles(*tiled, clock_.of(task));
      } else if (tiled != nullptr || task.as<KernelTask>() != nullptr) {
        if (clock_.of(task).runs > 0) entries_.push_back({&task, clock_.of(task), tiled != nullptr});
      } else if (task.as<detail::ScalarTask>() != nullptr || task.as<detail::RotateTask>() != nullptr) {
        entries_.push_back({&task});
      } else {
        detail::for_each_block(task, [&](const Block& body) { add(body); });
      }
    }
  }

  /// What the tiles took, waiting included, is shared out by the time that the threads spent in each kernel.
  void add_tiles(const TiledTask& tiled, TaskTime all) {
    const std::int64_t steps_alone = tiled.alone.empty() ? 0 : clock_.of(tiled.alone.front()).runs;
    for (const Block* apart : {&tiled.opening, &tiled.alone}) {
      for (const Task& task : *apart) all.seconds -= clock_.of(task).seconds;
    }
    all.runs -= steps_alone;
    add(tiled.opening);
    if (steps_alone > 0) add(tiled.alone);
    double busy = 0;
    detail::for_each_task<KernelTask>(tiled.body, [&](const KernelTask& kernel) { busy += clock_.busy(kernel); });
    if (busy > 0) {
      add_in_tiles(tiled.body, all.runs, all.seconds / busy);
    } else if (all.runs > 0) {
      add(tiled.body);  // the planner has left the tiles for a long run to try
    }
  }

  /// In a branch, which has no `runs`, tasks count their own.
  void add_in_tiles(const Block& block, std::optional<std::int64_t> runs, double seconds_per_busy) {
    for (const Task& task : block) {
      if (const auto* kernel = task.as<KernelTask>()) {
        entries_.push_back(
            {&task, {runs.value_or(clock_.of(task).runs), seconds_per_busy * clock_.busy(*kernel)}, true});
      } else if (task.as<detail::BranchTask>() != nullptr) {
        detail::for_each_block(task, [&](const Block& side) { add_in_tiles(side, std::nullopt, seconds_per_busy); });
      } else {
        entries_.push_back({&task});
      }
    }
  }

  detail::Plan plan_;  // whose step is replaced for each count of costs
  const TaskClock& clock_;
  std::vector<Entry> entries_;
};

std::set<std::string> tag_kinds(const std::vector<Part>& parts) {
  std::set<std::string> kinds;
  for (const Part& part : parts) {
    for (const Tag& tag : part.function.tags()) kinds.insert(tag.kind);
  }
  return kinds;
}

ProfileRow tag_row(const Tag& tag, const Cost& cost) {
  return {.name = concat(detail::printed_name(tag.kind), '=', detail::printed_name(tag.value)),
          .seconds = cost.seconds,
          .flops = static_cast<double>(cost.flops),
          .bytes = static_cast<double>(cost.bytes),
          .estimated = cost.estimated};
}

void scale(ProfileRow& row, double factor) {
  for (double* amount : {&row.seconds, &row.flops, &row.bytes}) *amount *= factor;
}

void profile_program(Job& job, const std::vector<Part>& statements, int rounds, ProfileReport& report) {
  TaskClock clock(*job.simulation());
  job.start();
  job.wait();
  clock.reset();
  const auto began = std::chrono::steady_clock::now();
  for (int round = 0; round < rounds; ++round) job.start();
  job.wait();
  report.total.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();

  FlatStep step(*job.simulation(), clock);
  report.kernels = step.kernels();
  for (const std::string& kind : tag_kinds(statements)) {
    const CostReport cost = step.cost_by(kind);
    for (const Tag& tag : cost.tags()) report.tags.push_back(tag_row(tag, cost.inclusive(tag)));
  }
  const double per_step = 1 / static_cast<double>(rounds * job.steps());
  for (const ProfileRow& row : report.kernels) {
    report.total.flops += row.flops;
    report.total.bytes += row.bytes;
    report.total.in_tiles |= row.in_tiles;
  }
  scale(report.total, per_step);
  for (ProfileRow& row : report.kernels) scale(row, per_step);
  for (ProfileRow& row : report.tags) scale(row, per_step);
}

/// The tags share the time as they would on the roof.
void profile_kernel(Job& job, const std::vector<Part>& statements, int rounds, ProfileReport& report) {
  const Stopwatch watch([&] { job.start(); }, [&] { job.wait(); });
  const KernelFunction& function = statements.front().function;
  ProfileRow& total = report.total;
  for (int round = 0; round < rounds; ++round) total.seconds += watch.seconds_per_call() / rounds;
  const Cost cell = attribute_cost(function, "").total();
  total.flops = job.cells() * static_cast<double>(cell.flops);
  total.bytes = job.cells() * static_cast<double>(cell.bytes);
  report.kernels = {{function.name(), total.seconds, total.flops, total.bytes}};
  const auto weight = [&](const ProfileRow& row) {
    return row.flops / report.roof.flops_per_second + row.bytes / report.roof.bytes_per_second;
  };
  for (const Tag& tag : function.tags()) {
    ProfileRow& row = report.tags.emplace_back(tag_row(tag, attribute_cost(function, tag.kind).inclusive(tag)));
    scale(row, job.cells());
    row.seconds = weight(total) > 0 ? total.seconds * weight(row) / weight(total) : 0;
    row.estimated = weight(row) < weight(total);
  }
}

std::string profile_text(const ProfileReport& report, bool is_program) {
  const Roof& roof = report.roof;
  std::string text =
      fmt::format("device  {}, {}\nsize    {}\nroofs   {}, {} in {}\n", concat(report.device), report.device.model(),
                  size_text(report.size), with_prefix(roof.bytes_per_second, "B/s"),
                  with_prefix(roof.flops_per_second, "flop/s"), concat(roof.dtype));
  constexpr std::string_view columns = "{:>10} {:>6} {:>9} {:>11} {:>13}  {}\n";
  const auto add = [&](const ProfileRow& row, const std::string& name) {
    text += fmt::format(columns, (row.estimated ? "~" : "") + with_prefix(row.seconds, "s"),
                        fmt::format("{:.1f}%", 100 * row.seconds / report.total.seconds), with_prefix(row.bytes, "B"),
                        with_prefix(row.flops, "flop"),
                        fmt::format("{:.0f}% {:<7}", 100 * row.fraction_of(roof),
                                    roof.bounds_by_memory(row.flops, row.bytes) ? "memory" : "compute"),
                        on_one_line(name));
  };
  text += fmt::format(columns, is_program ? "a step" : "a call", "share", "bytes", "flops", "of the roof", "kernel");
  for (const ProfileRow& row : report.kernels) add(row, row.name);
  if (is_program) add(report.total, "(the whole step)");
  if (!report.tags.empty()) text += fmt::format(columns, "", "", "", "", "", "tag");
  for (const ProfileRow& row : report.tags) add(row, row.name);
  const bool is_cached = report.total.bytes < static_cast<double>(describe(report.device).cache_bytes);
  if (report.total.in_tiles || is_cached)
    text += concat(is_cached ? "The arrays fit in the cache" : "Tiles keep bytes in the cache",
                   ", so kernels may pass the memory roof.\n");
  return text;
}

}  // namespace

std::string profile(const Request& request, const Source& source) {
  const Subject subject(request, source);
  const std::unique_ptr<Job> job = timeable_job(subject, request);
  const std::vector<Part> statements = statements_of(subject, *job);
  ProfileReport report{subject.device(), job->size(), measure_roof(subject, statements), {short_name(subject, source)}};
  const bool is_program = job->simulation() != nullptr;
  (is_program ? profile_program : profile_kernel)(*job, statements, request.rounds, report);
  if (!request.svg.empty()) detail::write_file(request.svg, roofline_svg(report));
  return request.json ? json_of(report) : profile_text(report, is_program);
}

}  // namespace weft::tool
