// A pass is first rehearsed on the calling thread: its scalars are computed and its arrays rotated, step by step, and
// each kernel notes the arguments that it finds. Only then do the tiles run.
#include "weft/jit/steps/tiled_step.hpp"

#include <omp.h>

#include "weft/ir/core/error.hpp"
#include "weft/jit/steps/scalar_step.hpp"
#include "weft/jit/steps/tiled_kernel.hpp"

namespace weft::detail {
namespace {

class TiledStep final : public Step {
 public:
  TiledStep(const TiledTask& task, Workspace& workspace)
      : Step(workspace),
        task_(task),
        grid_(task),
        opening_(make_step(task.opening, workspace)),
        members_(task.body.size()) {
    for (const int field : task.scratch) scratch_.try_emplace(field, workspace.plan, field, task);
    for (std::size_t position = 0; position < members_.size(); ++position) {
      Member& member = members_[position];
      if (const auto* scalar = task.body[position].as<ScalarTask>()) {
        member.scalar = std::make_unique<ScalarStep>(*scalar, workspace);
        written_.push_back(&workspace.symbols.slot(scalar->symbol));
      }
      const auto* kernel = task.body[position].as<KernelTask>();
      if (kernel == nullptr) continue;
      const auto has_parts = [&](const auto& step) { return !step[position].empty(); };
      const Body& body = kernel->function.body();
      if (body.reductions.empty() && std::ranges::none_of(task.parts, has_parts)) continue;
      member.kernel = std::make_unique<TiledKernel>(*kernel, workspace, grid_, scratch_);
      member.first_total = static_cast<int>(identities_.size());
      for (const Reduction& reduction : body.reductions) {
        identities_.push_back(identity_of(reduction.combine, body[reduction.value].type));
        pass_.joins.push_back(op_of(reduction.combine));
      }
      if (const auto& wishes = kernel->function.config().cpu_optim) threads_ = wishes->threads;
    }
  }

  void run() override { repeat(1, Clock::stands); }

  void repeat(std::int64_t count, Clock clock) override {
    for (std::int64_t passes = (count + task_.steps() - 1) / task_.steps(); passes > 0; --passes) {
      const auto steps = static_cast<int>((count + passes - 1) / passes);
      run_pass(steps, clock);
      count -= steps;
    }
  }

 private:
  struct Member {
    std::unique_ptr<TiledKernel> kernel;
    std::unique_ptr<ScalarStep> scalar;
    int first_total = 0;
  };

  void run_pass(int steps, Clock clock) {
    if (steps == 1 && !task_.alone.empty()) {
      if (!alone_) alone_ = make_step(task_.alone, workspace());
      return alone_->repeat(1, clock);
    }
    opening_->run();
    try {
      rehearse(steps, clock);
    } catch (const Error&) {
      if (steps == 1 || workspace().plan.grid.sharing() != nullptr) throw;  // other processes take the whole pass
      // The steps before the one that is refused still run, as they would without tiles.
      for (int step = 0; step < steps; ++step) run_pass(1, clock);
      return;
    }
    const int threads = threads_.value_or(omp_get_max_threads());
    for (auto& [field, scratch] : scratch_) scratch.reserve(threads);
    run_tile_pass(grid_, task_.independent, threads, pass_);
    for (const Member& member : members_) {
      if (!member.kernel) continue;
      const TaskArguments& arguments = member.kernel->arguments();
      arguments.store_results(std::span(pass_.totals).subspan(member.first_total, arguments.body().reductions.size()));
    }
  }

  /// Changes nothing if it throws.
  void rehearse(int steps, Clock clock) {
    SymbolValues& symbols = workspace().symbols;
    const std::int64_t first_step = symbols.step();
    std::vector<std::optional<Scalar>> old_values;
    std::ranges::transform(written_, std::back_inserter(old_values), &SymbolSlot::value);
    std::vector<const RotateTask*> rotations;
    pass_.parts.clear();
    pass_.totals = identities_;
    try {
      for (int step = task_.steps() - steps; step < task_.steps(); ++step) {
        rehearse_step(step, rotations);
        if (clock == Clock::advances) symbols.set_step(symbols.step() + 1);
      }
    } catch (...) {
      for (; !rotations.empty(); rotations.pop_back()) workspace().arrays.rotate_back(*rotations.back());
      for (std::size_t k = 0; k < written_.size(); ++k) written_[k]->value = old_values[k];
      symbols.set_step(first_step);
      throw;
    }
  }

  void rehearse_step(int step, std::vector<const RotateTask*>& rotations) {
    const bool is_last = step + 1 == task_.steps();  // nothing reads the reductions of the others
    for (std::size_t position = 0; position < members_.size(); ++position) {
      const Member& member = members_[position];
      if (member.kernel) member.kernel->add_to(pass_, task_.parts[step][position], is_last ? member.first_total : -1);
      if (member.scalar) member.scalar->run();
      if (const auto* rotate = task_.body[position].as<RotateTask>()) {
        workspace().arrays.rotate(*rotate);
        rotations.push_back(rotate);
      }
    }
  }

  const TiledTask& task_;
  TileGrid grid_;
  std::unique_ptr<Step> opening_;
  std::unique_ptr<Step> alone_;  // compiled on first use
  std::map<int, TileScratch> scratch_;
  std::vector<Member> members_;  // one for each task of the body
  std::vector<SymbolSlot*> written_;
  std::vector<Scalar> identities_;
  std::optional<int> threads_;
  TilePass pass_;
};

}  // namespace

std::unique_ptr<Step> make_tiled_step(const TiledTask& task, Workspace& workspace) {
  return std::make_unique<TiledStep>(task, workspace);
}

}  // namespace weft::detail
