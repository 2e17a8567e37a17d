// The second half of the legality check. Every schedule, in every memory, is made here or not at all.
#pragma once

#include <numeric>
#include <span>
#include <utility>

#include "weft/plan/schedule/chain.hpp"

namespace weft::detail {

/// What a model asks for. It chooses the tile's size afterwards, which no legality depends on.
struct TileRequest {
  TileMemory memory = TileMemory::cache;
  std::vector<int> axes{};  ///< to cut, rising
  int steps = 1;
  std::vector<int> temporaries{};  ///< those that may become scratch
};

struct TileLayout {
  TiledTask task;
  std::vector<Index> halos{};  ///< for each field, the layers that its array needs
};

OrRefusal<TileLayout> lay_out(const Plan& plan, const Chain& chain, const TileRequest& request);

/// Visits the parts of the last `steps` steps in order. `arrays` has the swaps resolved: for each field, the field
/// whose array it then has.
template <class SomeTiledTask, class Visit>
void for_each_part(const Plan& plan, SomeTiledTask& tiled, int steps, const Visit& visit) {
  std::vector<int> arrays(plan.fields.size());
  std::iota(arrays.begin(), arrays.end(), 0);
  for (auto& step : std::span(tiled.schedule.parts).last(steps)) {
    for (std::size_t position = 0; position < step.size(); ++position) {
      const Task& task = tiled.body[position];
      if (const auto* rotate = task.as<RotateTask>()) rotate_entries(*rotate, arrays);
      for (auto& part : step[position]) visit(*task.as<KernelTask>(), part, std::as_const(arrays));
    }
  }
}

}  // namespace weft::detail
