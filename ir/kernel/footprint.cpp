#include "weft/ir/kernel/footprint.hpp"

#include <algorithm>
#include <functional>
#include <ostream>

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft {
namespace {

void sort_accesses(std::vector<CellAccess>& accesses) {
  std::ranges::sort(accesses, std::less{});
  accesses.erase(std::ranges::unique(accesses).begin(), accesses.end());
}

}  // namespace

std::vector<Footprint> KernelFunction::footprints() const {
  const detail::Body& lowered = body();
  const auto access_of = [&](const detail::Place& place) {
    return CellAccess{fixed_offset(lowered, place), fixed_component(lowered, place)};
  };
  std::vector<Footprint> result;
  result.reserve(lowered.fields.size());
  for (const detail::FieldUse& use : lowered.fields) result.push_back({.field = use.field, .dtype = use.dtype});
  for (const int place : loaded_places(lowered)) {
    result[lowered.places[place].field].reads.push_back(access_of(lowered.places[place]));
  }
  for (const detail::Store& store : lowered.stores) {
    const detail::Place& place = lowered.places[store.place];
    const CellAccess element = access_of(place);
    Footprint& footprint = result[place.field];
    footprint.may_write.push_back(element);
    if (store.atomic_add) {
      footprint.reads.push_back(element);
    } else if (store.condition == detail::no_node && element.offset && element.component) {
      footprint.must_write.push_back(element);
    }
  }
  for (Footprint& footprint : result) {
    for (auto* accesses : {&footprint.reads, &footprint.may_write, &footprint.must_write}) sort_accesses(*accesses);
  }
  return result;
}

Box reach_of(const std::vector<CellAccess>& accesses, int rank) {
  Box reach{Index::filled(rank, 0), Index::filled(rank, 1)};
  for (const CellAccess& element : accesses) {
    for (int axis = 0; element.offset && axis < rank; ++axis) {
      reach.lower[axis] = std::min(reach.lower[axis], (*element.offset)[axis]);
      reach.upper[axis] = std::max(reach.upper[axis], (*element.offset)[axis] + 1);
    }
  }
  return reach;
}

std::ostream& operator<<(std::ostream& out, const CellAccess& element) {
  element.offset ? out << *element.offset : out << "(?)";
  if (!element.component) return out << "[?]";
  for (const std::int64_t component : *element.component) out << '[' << component << ']';
  return out;
}

}  // namespace weft
