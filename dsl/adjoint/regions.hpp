#pragma once

#include <map>

#include "weft/dsl/adjoint/flat_kernel.hpp"

namespace weft::detail::adjoint {

/// Some cells of each component of each field.
class Regions {
 public:
  [[nodiscard]] const BoxSet& operator[](Variable variable) const;
  [[nodiscard]] auto begin() const { return cells_.begin(); }
  [[nodiscard]] auto end() const { return cells_.end(); }

  [[nodiscard]] bool meets(Variable variable, const Box& cells) const;

  /// Both return whether that was more than it had.
  bool add(Variable variable, const Box& cells) { return !cells_[variable].add(cells).empty(); }
  bool add(const Regions& other);

  void remove(Variable variable, const Box& cells) { cells_[variable].remove(cells); }

  /// Gives each field the cells that it had before the rotation.
  void rotate_back(const Plan& plan, const RotateTask& rotation);

 private:
  std::map<Variable, BoxSet> cells_;
};

/// Each component of a field, and each that an element may be.
std::vector<Variable> variables_of(const Plan& plan, int field);
std::vector<Variable> variables_of(const Plan& plan, const Element& element);

/// Whether the output replaces each element of its cells.
bool overwrites(const FlatKernel& kernel, const Output& output);

}  // namespace weft::detail::adjoint
