#pragma once

#include <string>
#include <unordered_map>

#include "weft/ir/lower/survey.hpp"

namespace weft::detail {

/// The type of a formula. A weak one, such as a literal's, gives way to the first firm type that it meets; `dtype` is
/// then what it takes if it meets none.
struct FormulaType {
  DType dtype;
  bool weak = false;
};

/// The types of all of a kernel's formulas, found from the leaves up. Refuses operands that do not go together.
class Typing {
 public:
  Typing(const Survey& survey, const CreateKernelConfig& config, const Body& body);

  FormulaType operator[](const ExprNode& node) const { return types_.at(&node); }

  /// The type in which to compute a node whose user wants a `wanted`.
  [[nodiscard]] DType computed_type(const ExprNode& node, DType wanted) const;

  /// The type to which both sides of a comparison are brought.
  [[nodiscard]] DType compared_type(const ExprNode& comparison) const { return common_type(comparison, 0).dtype; }

  /// The type in which `let` holds the value.
  [[nodiscard]] DType captured_type(const Symbol& symbol, const Expr& value) const;

  /// Throws unless the value may be stored in a `type`. `target` is a quoted name.
  void check_storable(const Expr& value, DType type, const std::string& target) const;

  /// Throws unless the value is a boolean or an integer. `role` says what it is for.
  void check_not_float(const Expr& value, std::string_view role) const;

 private:
  [[nodiscard]] FormulaType infer(const ExprNode& node) const;
  [[nodiscard]] FormulaType infer_operation(const ExprNode& node) const;
  [[nodiscard]] FormulaType symbol_type(const Symbol& symbol) const;
  [[nodiscard]] FormulaType literal_type(DType type) const;
  [[nodiscard]] FormulaType common_type(const ExprNode& node, std::size_t first_operand) const;
  [[nodiscard]] std::string origin_of(const Expr& value) const;

  const Survey& survey_;
  const Body& body_;
  DType index_type_;
  DType default_type_;
  DType default_float_;
  std::unordered_map<const ExprNode*, FormulaType> types_;
};

}  // namespace weft::detail
