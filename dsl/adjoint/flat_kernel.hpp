// A kernel or a scalar statement of the forward step, as typed nodes to analyse and as formulas to build on.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "weft/dsl/adjoint/stages.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/plan.hpp"

namespace weft::detail::adjoint {

/// A place of the body.
struct Element {
  int field = 0;                ///< in the plan
  std::vector<Expr> indices{};  ///< its coordinates, then its components
  std::optional<Index> offset{};
  std::optional<int> component{};  ///< its number, if that is fixed
  Box cells{};                     ///< around those of the whole kernel
  bool is_exact = false;           ///< the kernel uses each of these cells, at the offset
  std::optional<int> swept{};      ///< the output by which an earlier cell of a sweep may have stored it

  /// The same element of a field of that shape.
  [[nodiscard]] Expr in(const Field& other) const;
};

/// A store, a reduction, or the result of a scalar statement.
struct Output {
  NodeId value = no_node;
  NodeId condition = no_node;
  std::optional<int> place{};
  std::optional<Symbol> symbol{};
  std::optional<Combine> combine{};
  bool adds = false;  ///< to what the place holds
};

struct FlatKernel {
  /// The formulas use `mirrors` in place of the plan's fields.
  FlatKernel(const Plan& plan, const std::vector<Field>& mirrors, const KernelTask& kernel);
  FlatKernel(const Plan& plan, const ScalarTask& scalar);

  std::string label;
  ProgramConfig config;
  Body body;
  Domain domain{};
  std::vector<Expr> formulas{};                         ///< for each node. They have the nodes' bits.
  std::unordered_map<const ExprNode*, NodeId> nodes{};  ///< the way back
  std::vector<Element> elements{};                      ///< for each place
  std::vector<Output> outputs{};
  std::optional<Halo> halo{};
  bool has_distinct_cells = true;  ///< no two rows of its list name one cell
  bool is_log = false;             ///< nothing else in the run uses what it stores
  bool revisits_cells = false;     ///< its sweep may store into an element again, and reads that field nowhere else
  std::optional<std::string>
      refusal{};  ///< why it has no adjoint; if it revisits cells, only where that needs old values

  /// The cells that a place has for a part of the kernel's box.
  [[nodiscard]] Box cells_of(int place, const Box& box) const;

  /// Whether a value is the same in all cells, and in all passes of a loop.
  [[nodiscard]] bool is_uniform(NodeId id) const { return (body[id].varies & per_cell) == 0; }
  [[nodiscard]] const Symbol& symbol_of(NodeId input) const { return *body.inputs[body[input].index()].symbol; }
  [[nodiscard]] const Field& field_of(int place) const { return body.fields[body.places[place].field].field; }

  static constexpr Varies per_cell = with_any_axis | with_any_bound_index;
};

/// The statements that do what the kernel does. Without a box, the planner infers one again.
Statements statements_for(const FlatKernel& kernel, const std::vector<Field>& mirrors, bool has_box);

}  // namespace weft::detail::adjoint
