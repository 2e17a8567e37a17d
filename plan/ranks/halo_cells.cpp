#include "weft/plan/ranks/halo_cells.hpp"

#include <utility>

#include "weft/plan/boxes.hpp"

namespace weft::detail {

std::vector<Box> HaloCells::add(int process, const Patch& patch) {
  return add_new(fields_[patch.field][{patch.component, process}], patch.cells);
}

void HaloCells::remove(const Contact& store) {
  auto& entries = fields_[store.field];
  const auto end = entries.lower_bound({store.end_component, 0});
  for (auto entry = entries.lower_bound({store.first_component, 0}); entry != end; ++entry) {
    entry->second = without(std::move(entry->second), store.cells);
  }
}

void HaloCells::intersect(const HaloCells& other) {
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    for (auto& [key, boxes] : fields_[field]) {
      const auto theirs = other.fields_[field].find(key);
      for (const Box& box : std::exchange(boxes, {})) {
        if (theirs == other.fields_[field].end()) break;
        for (const Box& their_box : theirs->second) add_joined(boxes, intersection(box, their_box));
      }
    }
  }
}

}  // namespace weft::detail
