// The fields and symbols that hold adjoints, and their support: the cells in which they may differ from 0. Elsewhere an
// array holds anything. So a forward store costs the reverse run no pass that clears its adjoint, and the first term to
// arrive there is stored and not added.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "weft/dsl/adjoint/forward_run.hpp"

namespace weft::detail::adjoint {

struct Support {
  Regions cells{};
  std::set<int> symbols{};

  /// Returns whether that was more than it had.
  bool add(const Support& other);
};

class Adjoints {
 public:
  /// What depends smoothly on these is active, and has an adjoint.
  Adjoints(const ForwardRun& run, const std::vector<Field>& fields, const std::vector<Symbol>& symbols);

  [[nodiscard]] bool is_active(int field) const { return fields_.contains(field); }
  [[nodiscard]] bool is_active(const Symbol& symbol) const { return numbers_.contains(symbol.identity()); }
  [[nodiscard]] bool is_wanted(int field) const { return wanted_.contains(field); }
  [[nodiscard]] std::vector<bool> active_in(const FlatKernel& kernel) const;

  [[nodiscard]] const Field& of(int field) const { return fields_.at(field); }
  [[nodiscard]] const Symbol& of(const Symbol& symbol) const { return symbols_[numbers_.at(symbol.identity())]; }
  [[nodiscard]] const std::map<int, Field>& fields() const { return fields_; }
  [[nodiscard]] const std::vector<Symbol>& symbols() const { return symbols_; }

  /// It stands where the reverse Program has got to.
  [[nodiscard]] const Support& support() const { return support_; }
  void set_support(Support support) { support_ = std::move(support); }

  /// The adjoint of an element, which lies in these cells. Nothing if it is 0.
  [[nodiscard]] std::optional<Expr> current(const Element& element, const Box& cells) const;
  [[nodiscard]] std::optional<Expr> current(const Symbol& symbol) const;

  /// Adds a term to the adjoint of an element. The stage must use each of the cells, and the component be fixed.
  [[nodiscard]] Assignment add_to(const Element& element, const Box& cells, const Expr& term);
  [[nodiscard]] Statement add_to(const Symbol& symbol, const Expr& term);

  /// These adjoints become 0.
  void clear(Variable variable, const Box& cells) { support_.cells.remove(variable, cells); }
  void clear(const Symbol& symbol);

  /// These store zeros to widen the support, so that any of the cells can be added to.
  void cover(const std::vector<Variable>& variables, const Box& cells, Statements& statements);
  void cover(const Support& wider, Statements& statements);

  /// A new name for a field or symbol that an adjoint needs on its way.
  [[nodiscard]] std::string new_name(const std::string& purpose);

 private:
  bool activate(int field);
  bool activate(const Symbol& symbol);

  const ForwardRun& run_;
  std::set<int> wanted_;
  std::map<int, Field> fields_;
  std::vector<Symbol> symbols_;
  std::unordered_map<const void*, int> numbers_;  // in `symbols_`, by the identity of the forward symbol
  Support support_;
  int names_ = 0;
};

}  // namespace weft::detail::adjoint
