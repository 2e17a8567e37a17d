#include "weft/ir/kernel/footprint.hpp"

#include <algorithm>
#include <ostream>
#include <tuple>

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft {
namespace {

void sort_touches(std::vector<Touch>& touches) {
  std::ranges::sort(touches, [](const Touch& a, const Touch& b) {
    return a.component != b.component ? a.component < b.component : a.offset < b.offset;
  });
  touches.erase(std::ranges::unique(touches).begin(), touches.end());
}

}  // namespace

std::vector<Footprint> KernelFunction::footprints() const {
  const detail::Body& lowered = body();
  const auto touch_of = [&](const detail::Place& place) {
    return Touch{fixed_offset(lowered, place), fixed_component(lowered, place)};
  };
  std::vector<Footprint> result;
  result.reserve(lowered.fields.size());
  for (const detail::FieldUse& use : lowered.fields) result.push_back({.field = use.field, .dtype = use.dtype});
  for (const int place : loaded_places(lowered)) {
    result[lowered.places[place].field].reads.push_back(touch_of(lowered.places[place]));
  }
  for (const detail::Store& store : lowered.stores) {
    const detail::Place& place = lowered.places[store.place];
    const Touch touch = touch_of(place);
    Footprint& footprint = result[place.field];
    footprint.may_write.push_back(touch);
    if (store.atomic_add) {
      footprint.reads.push_back(touch);
    } else if (store.condition == detail::no_node && touch.offset && touch.component) {
      footprint.must_write.push_back(touch);
    }
  }
  for (Footprint& footprint : result) {
    for (auto* touches : {&footprint.reads, &footprint.may_write, &footprint.must_write}) sort_touches(*touches);
  }
  return result;
}

Box reach_of(const std::vector<Touch>& touches, int rank) {
  Box reach{Index::filled(rank, 0), Index::filled(rank, 1)};
  for (const Touch& touch : touches) {
    for (int axis = 0; touch.offset && axis < rank; ++axis) {
      reach.lower[axis] = std::min(reach.lower[axis], (*touch.offset)[axis]);
      reach.upper[axis] = std::max(reach.upper[axis], (*touch.offset)[axis] + 1);
    }
  }
  return reach;
}

std::ostream& operator<<(std::ostream& out, const Touch& touch) {
  touch.offset ? out << *touch.offset : out << "(?)";
  if (!touch.component) return out << "[?]";
  for (const std::int64_t component : *touch.component) out << '[' << component << ']';
  return out;
}

}  // namespace weft
