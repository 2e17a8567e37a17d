// The body of a TiledTask as one list. Its loops are written out. Tiles follow this list, and skip the sides of
// branches that a step does not take.
//
//   a() = f(u)                         0  a
//   if_then(even, b() = g(a),          1  the condition
//                 b() = h(a))          2  b, if it holds
//                                      3  b, unless it holds
#pragma once

#include <cstdint>
#include <vector>

#include "weft/plan/plan.hpp"

namespace weft::detail {

struct BranchSide {
  const BranchTask* branch = nullptr;
  bool holds = true;
  std::size_t first_link = 0;  ///< of the branch, which tells the iterations of a loop apart

  friend bool operator==(const BranchSide&, const BranchSide&) = default;
};

struct ChainLink {
  const Task* task = nullptr;       ///< no branch or loop
  std::vector<BranchSide> sides{};  ///< that it lies within, from the outermost

  [[nodiscard]] const KernelTask* kernel() const { return task->as<KernelTask>(); }

  /// Whether no step runs both.
  [[nodiscard]] bool excludes(const ChainLink& other) const;

  /// Whether each step that runs this runs the other.
  [[nodiscard]] bool implies(const ChainLink& other) const;
};

/// How far from a cell the access reaches in the coordinates of tiles, if it moves with the cells of a kernel at that
/// scale.
std::optional<Box> tile_offsets(const FieldAccess& access, const Index& scale);

/// Around the part's cells, as `TilePart::scaled_box` gives them. A list of the user's may name any.
Box possible_cells(const Plan& plan, const KernelTask& task, const TilePart& part);

/// The cells along an axis whose two ends a periodic boundary joins.
struct PeriodicAxis {
  int axis = 0;
  std::int64_t lower = 0;
  std::int64_t upper = 0;
};

/// Of the periodic boundaries within the block, one for each axis.
std::vector<PeriodicAxis> periods_of(const Plan& plan, const Block& block);

/// They point into the block.
std::vector<ChainLink> links_of(const Block& block);

}  // namespace weft::detail
