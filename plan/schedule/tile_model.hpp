// A model proposes the tiles for one kind of memory. Whether they are legal is not its concern, but that of `lay_out`.
#pragma once

#include <memory>

#include "weft/plan/make_plan.hpp"
#include "weft/plan/schedule/lay_out.hpp"

namespace weft::detail {

struct TileProposal {
  TileLayout layout;
  std::string gain;       ///< for the plan's reasons; it follows the name of the step or the stages
  double saved_time = 0;  ///< in the model's own units, if it compares proposals
};

class TileModel {
 public:
  TileModel(const Plan& plan, const PlanRequest& request) : plan(plan), request(request), options(request.options) {}
  TileModel(const TileModel&) = delete;
  TileModel& operator=(const TileModel&) = delete;
  virtual ~TileModel() = default;

  /// Why the task should not join the chain, legal as that may be. With `repeats`, the chain is a whole step.
  [[nodiscard]] virtual std::optional<Refusal> refusal_to_add(const Chain& /*chain*/, const Task& /*task*/,
                                                              bool /*repeats*/) const {
    return std::nullopt;
  }

  /// The best tiles for the chain, if any pay. Where it runs several times in a row, they take 2 to `repetitions`
  /// steps.
  [[nodiscard]] virtual OrRefusal<TileProposal> propose(const Chain& chain, std::int64_t repetitions,
                                                        const std::vector<int>& temporaries) const = 0;

  /// Tiles that `propose` has refused, but so narrowly that a long run should try them. They need no deeper halos.
  [[nodiscard]] virtual std::optional<TiledTask> tiles_to_try(const Chain& /*chain*/, std::int64_t /*repetitions*/,
                                                              const std::vector<int>& /*temporaries*/) const {
    return std::nullopt;
  }

  /// How many tasks of a chain that was refused to try next; 0 to give up on them all.
  [[nodiscard]] virtual std::size_t shorter(std::size_t /*tasks*/) const { return 0; }

  /// Whether a chain of one step may do better if it is cut at this task, which then runs in no tile.
  [[nodiscard]] virtual bool may_cut_at(const Task& /*task*/) const { return false; }

  /// Whether to say why these tasks do not run tile by tile.
  [[nodiscard]] virtual bool misses_tiles(const Chain& chain) const = 0;

  /// Readies a kernel that runs in no tile. Returns a line for the plan's reasons, if that changes where it runs.
  virtual std::optional<std::string> leave_out(KernelTask& /*task*/, const Refusal& /*why*/) const { return {}; }

 protected:
  [[nodiscard]] bool is_forced() const { return options.tile_steps || !options.tile_shape.empty(); }

  const Plan& plan;
  const PlanRequest& request;
  const PlanOptions& options;
};

std::unique_ptr<TileModel> cache_model(const Plan& plan, const PlanRequest& request);
std::unique_ptr<TileModel> shared_memory_model(const Plan& plan, const PlanRequest& request);
std::unique_ptr<TileModel> streaming_model(const Plan& plan, const PlanRequest& request);

}  // namespace weft::detail
