#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "weft/dsl/lazy/graph/jobs.hpp"

namespace weft::detail::graph {

/// The fields and symbols that stand for a graph's nodes, under names that all differ.
class Handles {
 public:
  Handles(const Graph& graph, std::vector<bool> stored);

  [[nodiscard]] bool is_stored(int id) const { return stored_[id]; }

  /// These make the handle when it is first asked for.
  const Field& field(int id);
  const Symbol& symbol(int id);

  [[nodiscard]] const std::map<int, Field>& fields() const { return fields_; }
  [[nodiscard]] const std::map<int, Symbol>& symbols() const { return symbols_; }

  /// The name, with a number after it if it is taken.
  std::string unused_name(const std::string& wanted);

 private:
  const Graph& graph_;
  std::vector<bool> stored_;
  std::set<int> outputs_;
  std::map<int, std::string> chosen_names_;
  std::map<int, Field> fields_;
  std::map<int, Symbol> symbols_;
  std::unordered_map<std::string, int> name_counts_;
};

/// A job's roots as formulas.
struct Formulas {
  Box cells;  ///< where they hold
  std::vector<Expr> values{};
  TagSet tags{};  ///< of every node that they evaluate
};

/// If it may narrow them, the formulas hold in some of the cells only, and are simpler for it.
Formulas write_formulas(const Graph& graph, Handles& handles, const Job& job, const Box& cells, bool may_narrow);

/// The value under those of the node's tags that are the user's own.
Expr with_tags_of(const Vertex& node, Expr value);

}  // namespace weft::detail::graph
