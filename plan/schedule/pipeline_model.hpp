// Which stages, of how many steps, become one GPU kernel. See pipeline.hpp.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "weft/plan/graph/liveness.hpp"
#include "weft/plan/schedule/tile_model.hpp"

namespace weft::detail {

/// The machine's, or a usual one for a plan that is made without a card.
GpuProperties card_of(const Machine& machine);

/// Whether a large kernel both stores and reduces.
bool keeps_stage_from_pipelines(const Plan& plan);

/// Of a step whose pipelines have no 'tile_shape'. See pipeline_time.hpp.
double time_on_gpu(const Plan& plan, const Machine& machine);

/// Within one step, only such tasks become a pipeline.
bool has_stages_at_both_ends(std::span<const Task> tasks);

class PipelineModel {
 public:
  /// Throws if the options ask for a tile that no block of threads can take.
  PipelineModel(const Plan& plan, const PlanRequest& request, GpuProperties card);

  /// Whether a pipeline within one step may pay in this plan, or has been asked for.
  [[nodiscard]] bool joins_stages() const { return joins_stages_; }

  /// Refuses tasks that would save more as two pipelines, or as one that leaves some of them out.
  [[nodiscard]] OrRefusal<TileProposal> across_stages(std::span<const Task> tasks) const;

  [[nodiscard]] OrRefusal<TileProposal> across_steps(const Chain& chain, std::int64_t repetitions,
                                                     const std::vector<int>& temporaries) const;

 private:
  struct Estimate {
    TileProposal proposal;  ///< its time is what one step saves
    bool needs_spares = false;
    bool is_pointwise = false;
  };

  [[nodiscard]] OrRefusal<Estimate> estimate(const Chain& chain, int steps, const std::vector<int>& temporaries) const;
  [[nodiscard]] OrRefusal<TileProposal> as_one(std::span<const Task> tasks) const;
  [[nodiscard]] double time_saved(std::span<const Task> tasks) const;

  const Plan& plan_;
  const PlanOptions& options_;
  GpuProperties card_;
  Liveness liveness_;
  bool joins_stages_;
  bool has_room_;
  mutable std::map<std::pair<Version, std::size_t>, double> saved_;  // by the first task's result, and their number
};

}  // namespace weft::detail
