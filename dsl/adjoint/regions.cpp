#include "weft/dsl/adjoint/regions.hpp"

#include <algorithm>

namespace weft::detail::adjoint {

const BoxSet& Regions::operator[](Variable variable) const {
  static const BoxSet none;
  const auto found = cells_.find(variable);
  return found == cells_.end() ? none : found->second;
}

bool Regions::meets(Variable variable, const Box& cells) const {
  return std::ranges::any_of((*this)[variable], [&](const Box& box) { return intersects(box, cells); });
}

bool Regions::add(const Regions& other) {
  bool has_grown = false;
  for (const auto& [variable, boxes] : other) {
    for (const Box& box : boxes) has_grown = add(variable, box) || has_grown;
  }
  return has_grown;
}

void Regions::rotate_back(const Plan& plan, const RotateTask& rotation) {
  const std::vector<int>& fields = rotation.fields;
  for (int component = 0; component < plan.fields[fields.front()].components(); ++component) {
    for (std::size_t k = fields.size(); k-- > 1;)
      std::swap(cells_[{fields[k - 1], component}], cells_[{fields[k], component}]);
  }
}

std::vector<Variable> variables_of(const Plan& plan, int field) {
  std::vector<Variable> variables;
  variables.reserve(plan.fields[field].components());
  for (int component = 0; component < plan.fields[field].components(); ++component)
    variables.push_back({field, component});
  return variables;
}

std::vector<Variable> variables_of(const Plan& plan, const Element& element) {
  if (element.component) return {{element.field, *element.component}};
  return variables_of(plan, element.field);
}

bool overwrites(const FlatKernel& kernel, const Output& output) {
  if (!output.place || output.adds || output.condition != no_node) return false;
  const Element& element = kernel.elements[*output.place];
  return element.is_exact && element.component;
}

}  // namespace weft::detail::adjoint
