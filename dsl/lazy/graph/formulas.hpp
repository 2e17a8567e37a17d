// Translates each node into the formula of its element at the cell's coordinates. A view reads its operand at others.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "weft/dsl/lazy/graph/lower_graph.hpp"

namespace weft::detail::graph {

/// An element of a node: one subscript for each axis.
using Site = std::vector<Expr>;

/// The cell's own coordinates.
Site cell_site(int rank);

/// The element of its operand that a window shows there.
Site window_site(const Window& window, const Site& site);

/// The value under those of the node's tags that are the user's own.
Expr with_tags_of(const Vertex& node, Expr value);

/// Its formulas need `simplify_subscripts`. The fields and symbols that stand for nodes have names that all differ.
class Formulas {
 public:
  explicit Formulas(const LoweredGraph& lowered);

  [[nodiscard]] Storage storage(int id) const { return storage_[id]; }

  /// How the node is computed.
  [[nodiscard]] const Expr& formula(int id) const { return formulas_[id]; }

  /// How its users get an element: from its field, if it has one.
  Expr element(int id, const Site& site);

  /// One term of a Contract. The site goes on with a subscript for each index.
  Expr term(const Vertex& node, const Site& site);

  /// The element that these subscripts pick. They span `picked_rank` axes of the site.
  Site picked_site(const Gather& picks, std::span<const int> subscripts, const Site& site, int picked_rank);

  /// Makes the field when it is first asked for.
  const Field& field(int id);
  [[nodiscard]] bool shares_field(int id, int other) const { return homes_[id] == homes_[other]; }

  /// Of a Number, or of a node that is stored in one.
  const Symbol& symbol(int id);

  [[nodiscard]] const std::map<int, Field>& fields() const { return fields_; }
  [[nodiscard]] const std::map<int, Symbol>& symbols() const { return symbols_; }

  /// The name, with a number after it if it is taken.
  std::string unused_name(const std::string& wanted);

 private:
  struct Translation;

  Expr broadcast_element(int id, std::span<const Expr> over);

  Field new_field(int home);

  const Graph& graph_;
  const std::vector<Storage>& storage_;
  const std::vector<int>& homes_;
  const TagSet& lasting_tags_;
  std::map<int, int> heirs_;  // for each home that several nodes have, the last of them
  std::set<int> outputs_;
  std::set<int> used_by_layers_;
  std::vector<Expr> formulas_;
  std::map<int, std::string> chosen_names_;
  std::map<int, Field> fields_;
  std::map<int, Symbol> symbols_;
  std::unordered_map<std::string, int> name_counts_;
};

}  // namespace weft::detail::graph
