#include "weft/plan/required_regions.hpp"

namespace weft::detail {

bool RequiredRegions::require(const FieldAccess& access, const Box& elements) {
  bool grew = false;
  for (const Box& piece : filter_(access.field, elements)) {
    for (int component = access.first_component; component < access.end_component; ++component)
      grew = !regions_[access.field][component].add(piece).empty() || grew;
  }
  return grew;
}

bool RequiredRegions::require(const RequiredRegions& other) {
  bool grew = false;
  other.for_each(
      [&](const Patch& patch) { grew = !regions_[patch.field][patch.component].add(patch.cells).empty() || grew; });
  return grew;
}

BoxSet RequiredRegions::cells_to_run(const FieldAccess& store, const Box& cells) const {
  BoxSet result;
  const std::map<int, BoxSet>& components = regions_[store.field];
  const auto end = components.lower_bound(store.end_component);
  for (auto region = components.lower_bound(store.first_component); region != end; ++region) {
    for (const Box& elements : region->second) result.add(preimage(store.map, cells, elements));
  }
  return result;
}

std::optional<Box> RequiredRegions::cells_to_run(const KernelTask& task, const Box& cells) const {
  std::optional<Box> around;
  for (const FieldAccess& store : task.accesses) {
    const std::optional<Box> box = store.writes() ? cells_to_run(store, cells).bounds() : std::nullopt;
    if (box) around = hull(around.value_or(*box), *box);
  }
  return around;
}

void RequiredRegions::satisfy(const KernelTask& task, const Box& box) {
  for (const FieldAccess& store : task.accesses) {
    const auto region = regions_[store.field].find(store.first_component);
    if (store.mode == Mode::must_write && region != regions_[store.field].end())
      region->second.remove(image(store.map, box));
  }
}

void RequiredRegions::step_back(const KernelTask& task, std::span<const Box> boxes) {
  for (const Box& box : boxes) satisfy(task, box);
  for (const Box& box : boxes) {
    for (const FieldAccess& read : task.accesses) {
      if (!read.writes() && !box.empty()) require(read, image(read.map, box));
    }
  }
}

void RequiredRegions::for_each(const std::function<void(const Patch&)>& visit) const {
  for (int field = 0; field < std::ssize(regions_); ++field) {
    for (const auto& [component, region] : regions_[field]) {
      for (const Box& cells : region) visit({field, component, cells});
    }
  }
}

}  // namespace weft::detail
