#include "weft/sim/executors/cpu/tile_executor.hpp"

#include <deque>

#include "weft/runtime/machine.hpp"
#include "weft/sim/executors/cpu/run_tiles.hpp"
#include "weft/sim/executors/cpu/tiled_kernel.hpp"
#include "weft/sim/executors/time_block_executor.hpp"

namespace weft::detail {
namespace {

class TileExecutor final : public TimeBlockExecutor {
 public:
  TileExecutor(const TiledTask& task, const TileSize& size, Workspace& workspace)
      : TimeBlockExecutor(task, size.steps, workspace),
        grid_(task, size),
        windows_(workspace.plan, task, grid_),
        members_(links().size()) {
    std::vector<KernelTraffic> traffic = tile_traffic(workspace.plan, task, grid_, windows_, host_cpu());
    for (std::size_t position = 0; position < members_.size(); ++position) {
      const KernelTask* kernel = links()[position].kernel();
      if (kernel == nullptr || task.schedule.deferred.contains(position)) continue;
      const auto has_parts = [&](const auto& step) { return !step[position].empty(); };
      if (kernel->function.body().reductions.empty() && std::ranges::none_of(task.schedule.parts, has_parts)) continue;
      members_[position].kernel =
          std::make_unique<TiledKernel>(*kernel, workspace, grid_, windows_, std::move(traffic[position]));
      if (const auto& overrides = kernel->function.config().cpu_optim) threads_ = overrides->threads;
    }
  }

  void compile() override {
    TimeBlockExecutor::compile();
    std::vector<ReadyPart> unused;
    for (const auto& step : task().schedule.parts) {
      for (std::size_t position = 0; position < members_.size(); ++position) {
        if (const auto& kernel = members_[position].kernel)
          try_to_compile([&] { kernel->add_to(unused, step[position], -1); });
      }
    }
    windows_.reserve(threads_.value_or(default_threads()));
  }

 private:
  struct Member {
    std::unique_ptr<TiledKernel> kernel;
    std::deque<int> first_totals;  ///< of the steps whose reductions are still to be stored
  };

  void start_time_block(int /*steps*/) override {
    work_ = {};
    for (Member& member : members_) member.first_totals.clear();
  }

  void add_kernel(std::size_t position, std::span<const TilePart> parts, bool is_read) override {
    Member& member = members_[position];
    if (!member.kernel) return;
    const auto& [before, after] = task().schedule.outer;
    std::vector<ReadyPart>& ready = before.contains(position)  ? work_.before
                                    : after.contains(position) ? work_.after
                                                               : work_.parts;
    member.kernel->add_to(ready, parts, is_read ? static_cast<int>(work_.totals.size()) : -1);
    if (!is_read) return;
    member.first_totals.push_back(static_cast<int>(work_.totals.size()));
    for (const Total& total : empty_totals(member.kernel->arguments().task().function)) work_.totals.push_back(total);
  }

  void end_step() override { work_.step_ends.push_back(work_.parts.size()); }

  void run_tiles() override {
    const int threads = threads_.value_or(default_threads());
    windows_.reserve(threads);
    detail::run_tiles(grid_, windows_, task().schedule, threads, work_);
  }

  void store_results(std::size_t position) override {
    Member& member = members_[position];
    if (!member.kernel) return;
    const TaskArguments& arguments = member.kernel->arguments();
    arguments.store_results(
        std::span(work_.totals).subspan(member.first_totals.front(), arguments.body().reductions.size()));
    member.first_totals.pop_front();
  }

  TileGrid grid_;
  WindowLayout windows_;
  std::vector<Member> members_;  // one for each link
  std::optional<int> threads_;
  TileWork work_;
};

class UntiledExecutor final : public Executor {
 public:
  UntiledExecutor(const TiledTask& task, Workspace& workspace)
      : Executor(workspace), scratch_(task.schedule.scratch), body_(make_executor(task.body, workspace)) {
    for (const int field : scratch_) workspace.arrays.spill(field);
  }
  UntiledExecutor(const UntiledExecutor&) = delete;
  UntiledExecutor& operator=(const UntiledExecutor&) = delete;
  ~UntiledExecutor() override {
    for (const int field : scratch_) workspace().arrays.unspill(field);
  }

  void run() override { body_->run(); }
  void compile() override { body_->compile(); }

 private:
  const std::vector<int>& scratch_;
  std::unique_ptr<Executor> body_;
};

}  // namespace

std::unique_ptr<Executor> make_tile_executor(const TiledTask& task, const TileSize& size, Workspace& workspace) {
  return std::make_unique<TileExecutor>(task, size, workspace);
}

std::unique_ptr<Executor> make_untiled_executor(const TiledTask& task, Workspace& workspace) {
  if (!task.alone.empty()) return make_executor(task.alone, workspace);
  return std::make_unique<UntiledExecutor>(task, workspace);
}

}  // namespace weft::detail
