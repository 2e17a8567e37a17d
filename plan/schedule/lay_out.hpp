// The second half of the legality check. Every schedule, in every memory, is made here or not at all.
#pragma once

#include <numeric>
#include <utility>

#include "weft/plan/chain_links.hpp"
#include "weft/plan/schedule/chain.hpp"

namespace weft::detail {

/// What a model asks for. It chooses the tile's size afterwards, which no legality depends on.
struct TileRequest {
  TileMemory memory = TileMemory::cache;
  std::vector<int> axes{};  ///< to cut, from the fastest in memory
  int steps = 1;
  std::vector<int> temporaries{};  ///< those that may become scratch
  bool has_rings = true;           ///< without them, a core's scratch lasts for one tile alone
};

struct TileLayout {
  TiledTask task;
  std::vector<Index> halos{};  ///< for each field, the layers that its array needs
};

OrRefusal<TileLayout> lay_out(const Plan& plan, const Chain& chain, const TileRequest& request);

/// Visits the parts of the last `steps` steps in order, each with its link and step. `arrays` has the swaps resolved:
/// for each field, the field whose array it then has.
template <class SomeTiledTask, class Visit>
void for_each_part(const Plan& plan, SomeTiledTask& tiled, int steps, const Visit& visit) {
  std::vector<int> arrays(plan.fields.size());
  std::iota(arrays.begin(), arrays.end(), 0);
  const std::vector<ChainLink> links = links_of(tiled.body);
  auto& parts = tiled.schedule.parts;
  for (std::size_t step = parts.size() - steps; step < parts.size(); ++step) {
    for (std::size_t position = 0; position < parts[step].size(); ++position) {
      if (const auto* rotate = links[position].task->as<RotateTask>()) rotate_entries(*rotate, arrays);
      for (auto& part : parts[step][position]) visit(links[position], step, part, std::as_const(arrays));
    }
  }
}

}  // namespace weft::detail
