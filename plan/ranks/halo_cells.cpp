#include "weft/plan/ranks/halo_cells.hpp"

#include "weft/ir/access/boxes.hpp"

namespace weft::detail {

BoxSet HaloCells::add(int process, const Patch& patch) {
  return fields_[patch.field][{patch.component, process}].add(patch.cells);
}

void HaloCells::remove(const FieldAccess& store) {
  auto& entries = fields_[store.field];
  const auto end = entries.lower_bound({store.end_component, 0});
  for (auto entry = entries.lower_bound({store.first_component, 0}); entry != end; ++entry) {
    entry->second.remove(store.cells);
  }
}

void HaloCells::intersect(const HaloCells& other) {
  for (int field = 0; field < std::ssize(fields_); ++field) intersect(other, field);
}

void HaloCells::intersect(const HaloCells& other, int field) {
  for (auto& [key, boxes] : fields_[field]) {
    const auto theirs = other.fields_[field].find(key);
    boxes = theirs == other.fields_[field].end() ? BoxSet() : intersection(boxes, theirs->second);
  }
}

}  // namespace weft::detail
