#include "weft/plan/moved_components.hpp"

#include <algorithm>
#include <set>

#include "weft/ir/kernel/body.hpp"

namespace weft::detail {

int end_of_moved(const Plan& plan, const KernelTask& task, const FieldAccess& access) {
  if (access.end_component == access.first_component + 1) return access.end_component;
  const Body& body = task.function.body();
  const Field& field = plan.fields[access.field].field;
  std::set<std::vector<Subscript>> components;
  for (const Place& place : body.places) {
    if (body.fields[place.field].field != field) continue;
    const std::vector<Subscript> component(place.subscripts.begin() + field.rank(), place.subscripts.end());
    if (std::ranges::any_of(component, [&](const Subscript& index) { return body.varies(index) != 0; }))
      return access.end_component;
    components.insert(component);
  }
  return std::min(access.end_component, access.first_component + static_cast<int>(components.size()));
}

}  // namespace weft::detail
