#include "weft/sim/executors/cpu/tile_executor.hpp"

#include "weft/runtime/machine.hpp"
#include "weft/sim/executors/cpu/tiled_kernel.hpp"
#include "weft/sim/executors/time_block_executor.hpp"

namespace weft::detail {
namespace {

class TileExecutor final : public TimeBlockExecutor {
 public:
  TileExecutor(const TiledTask& task, Workspace& workspace)
      : TimeBlockExecutor(task, workspace), grid_(task), members_(task.body.size()) {
    for (const int field : task.schedule.scratch) scratch_.try_emplace(field, workspace.plan, field, task);
    for (std::size_t position = 0; position < members_.size(); ++position) {
      Member& member = members_[position];
      const auto* kernel = task.body[position].as<KernelTask>();
      if (kernel == nullptr) continue;
      const auto has_parts = [&](const auto& step) { return !step[position].empty(); };
      const Body& body = kernel->function.body();
      if (body.reductions.empty() && std::ranges::none_of(task.schedule.parts, has_parts)) continue;
      member.kernel = std::make_unique<TiledKernel>(*kernel, workspace, grid_, scratch_, task.schedule.is_cached);
      member.first_total = static_cast<int>(identities_.size());
      for (const Reduction& reduction : body.reductions) {
        identities_.push_back(identity_of(reduction.combine, body[reduction.value].type));
        work_.joins.push_back(op_of(reduction.combine));
      }
      if (const auto& overrides = kernel->function.config().cpu_optim) threads_ = overrides->threads;
    }
  }

 private:
  struct Member {
    std::unique_ptr<TiledKernel> kernel;
    int first_total = 0;
  };

  void start_time_block(int /*steps*/) override {
    work_.parts.clear();
    work_.totals = identities_;
  }

  void add_kernel(std::size_t position, std::span<const TilePart> parts, bool is_last) override {
    const Member& member = members_[position];
    if (member.kernel) member.kernel->add_to(work_, parts, is_last ? member.first_total : -1);
  }

  void finish_time_block() override {
    const int threads = threads_.value_or(default_threads());
    for (auto& [field, scratch] : scratch_) scratch.reserve(threads);
    run_tiles(grid_, task().schedule.is_independent(), threads, work_);
    for (const Member& member : members_) {
      if (!member.kernel) continue;
      const TaskArguments& arguments = member.kernel->arguments();
      arguments.store_results(std::span(work_.totals).subspan(member.first_total, arguments.body().reductions.size()));
    }
  }

  TileGrid grid_;
  std::map<int, TileScratch> scratch_;
  std::vector<Member> members_;  // one for each task of the body
  std::vector<Scalar> identities_;
  std::optional<int> threads_;
  TileWork work_;
};

}  // namespace

std::unique_ptr<Executor> make_tile_executor(const TiledTask& task, Workspace& workspace) {
  return std::make_unique<TileExecutor>(task, workspace);
}

}  // namespace weft::detail
