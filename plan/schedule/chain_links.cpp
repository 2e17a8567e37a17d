#include "weft/plan/schedule/chain_links.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

void append_links(const Block& block, std::vector<BranchSide>& sides, std::vector<ChainLink>& links) {
  for (const Task& task : block) {
    const auto* branch = task.as<BranchTask>();
    if (branch == nullptr) {
      links.push_back({&task, sides});
      continue;
    }
    for (const bool holds : {true, false}) {
      sides.push_back({branch, holds});
      append_links(holds ? branch->then : branch->otherwise, sides, links);
      sides.pop_back();
    }
  }
}

}  // namespace

bool ChainLink::excludes(const ChainLink& other) const {
  const auto [own, theirs] = std::ranges::mismatch(sides, other.sides);
  return own != sides.end() && theirs != other.sides.end() && own->branch == theirs->branch;
}

bool ChainLink::implies(const ChainLink& other) const {
  return std::ranges::mismatch(sides, other.sides).in2 == other.sides.end();
}

std::vector<ChainLink> links_of(const Block& block) {
  std::vector<BranchSide> sides;
  std::vector<ChainLink> links;
  append_links(block, sides, links);
  return links;
}

}  // namespace weft::detail
