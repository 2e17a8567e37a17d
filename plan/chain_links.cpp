#include "weft/plan/chain_links.hpp"

#include <algorithm>

#include "weft/ir/access/boxes.hpp"
#include "weft/plan/accesses.hpp"

namespace weft::detail {
namespace {

void append_links(const Block& block, std::vector<BranchSide>& sides, std::vector<ChainLink>& links) {
  for (const Task& task : block) {
    if (const auto* loop = task.as<LoopTask>()) {
      for (std::int64_t pass = 0; pass < loop->count; ++pass) append_links(loop->body, sides, links);
      continue;
    }
    const auto* branch = task.as<BranchTask>();
    if (branch == nullptr) {
      links.push_back({&task, sides});
      continue;
    }
    const std::size_t first = links.size();
    for (const bool holds : {true, false}) {
      sides.push_back({branch, holds, first});
      append_links(holds ? branch->then : branch->otherwise, sides, links);
      sides.pop_back();
    }
  }
}

}  // namespace

bool ChainLink::excludes(const ChainLink& other) const {
  const auto [own, theirs] = std::ranges::mismatch(sides, other.sides);
  return own != sides.end() && theirs != other.sides.end() && own->branch == theirs->branch &&
         own->first_link == theirs->first_link;
}

bool ChainLink::implies(const ChainLink& other) const {
  return std::ranges::mismatch(sides, other.sides).in2 == other.sides.end();
}

std::optional<Box> tile_offsets(const FieldAccess& access, const Index& scale) {
  if (std::ssize(access.map) != scale.size()) return std::nullopt;
  Box offsets{scale, scale};
  for (int axis = 0; axis < scale.size(); ++axis) {
    const AxisAccess& along = access.map[axis];
    if (!access.offset && (along.axis != axis || along.scale != scale[axis] || along.divisor != 1)) return std::nullopt;
    offsets.lower[axis] = access.offset ? (*access.offset)[axis] * scale[axis] : along.lowest;
    offsets.upper[axis] = access.offset ? offsets.lower[axis] + 1 : along.highest + 1;
  }
  return offsets;
}

Box possible_cells(const Plan& plan, const KernelTask& task, const TilePart& part) {
  return has_users_list(plan, task) ? grown(part.box, Index::filled(part.box.rank(), limits::coordinate))
                                    : part.scaled_box();
}

std::vector<PeriodicAxis> periods_of(const Plan& plan, const Block& block) {
  std::vector<PeriodicAxis> periods;
  for_each_task<KernelTask>(block, [&](const KernelTask& task) {
    if (!task.joins_ends() || std::ranges::count(periods, task.halo->axis, &PeriodicAxis::axis) > 0) return;
    const Box& interior = plan.fields[task.halo->field].interior;
    periods.push_back({task.halo->axis, interior.lower[task.halo->axis], interior.upper[task.halo->axis]});
  });
  return periods;
}

std::vector<ChainLink> links_of(const Block& block) {
  std::vector<BranchSide> sides;
  std::vector<ChainLink> links;
  append_links(block, sides, links);
  return links;
}

}  // namespace weft::detail
