#include "weft/jit/simulation/wall_check.hpp"

#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/ir/plan/boxes.hpp"
#include "weft/ir/plan/ranks/shares.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/runtime/memory/copy.hpp"

namespace weft::detail {
namespace {

std::vector<Box> own_elements(const Plan& plan, int number, const std::map<int, std::vector<Box>>& cells) {
  const Sharing* sharing = plan.grid.sharing();
  std::vector<Box> elements;
  for (const auto& [component, boxes] : cells) {
    for (Box box : boxes) {
      if (sharing != nullptr) box = Shares(plan, sharing->decomposition).held(sharing->process, number, box);
      if (!box.empty()) elements.push_back(with_component(box, plan.fields[number].field, component));
    }
  }
  return elements;
}

}  // namespace

std::size_t hash_of_elements(const Array& array, const std::vector<Box>& elements) {
  const Hold hold = hold_of(array, Intent::read, storage_of(array).fresh_device());
  std::size_t hash = 0;
  for (const Box& box : elements) {
    const std::vector<std::byte> bytes = packed_elements(hold.view(), box);
    hash = 31 * hash + std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  return hash;
}

void WallCheck::note(const FieldPlan& field, Change change) {
  if (field.rotated) changes_[field.family] = std::max(changes_[field.family], change);
}

void WallCheck::check(Runner& runner, const GhostForecast& forecast) {
  const Plan& plan = runner.plan();
  std::map<int, Seen> now;
  for (const auto& [number, reads] : forecast.walls) {
    const int family = plan.fields[number].family;
    const Change change = changes_[family];
    const Seen& before = seen_[number];
    const bool are_same_cells = before.cells == reads.cells;
    if (change == Change::none && are_same_cells && *before.of_family.begin() == *before.of_family.rbegin()) continue;

    const std::vector<Box> elements = own_elements(plan, number, reads.cells);
    Seen& seen = now[number] = {reads.cells};
    std::set<std::size_t> read;
    std::string others;
    for (int member = family; member < std::ssize(plan.fields); ++member) {
      if (plan.fields[member].family != family) continue;
      const std::size_t hash = hash_of_elements(runner.arrays().array(member), elements);
      seen.of_family.insert(hash);
      if (reads.arrays.contains(member)) seen.last_read = *read.insert(hash).first;
      if (member != number) others += (others.empty() ? "" : " and ") + quote(plan.fields[member].field.name());
    }
    const bool are_as_before = change != Change::filled && are_same_cells && seen.of_family == before.of_family;
    if (read.size() == 1 && (!are_as_before || seen.last_read == before.last_read)) continue;
    fail("field ", quote(plan.fields[number].field.name()), " trades arrays with ", others,
         ", but their fixed ghosts differ, so its walls would change with each swap; give them the same ghosts, or ",
         "use fill_ghosts");
  }
  for (auto& [number, seen] : now) seen_[number] = std::move(seen);
  for (const auto& [number, seen] : now) changes_[plan.fields[number].family] = Change::none;
}

}  // namespace weft::detail
