#include "weft/ir/lower/typing.hpp"

#include <algorithm>

#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

constexpr FormulaType weak_integer{i64, true};

/// In arithmetic a boolean is 0 or 1, like a literal.
FormulaType as_number(FormulaType type) { return type.dtype == boolean ? weak_integer : type; }

/// NumPy's rule: the smallest type that holds both.
std::optional<DType> common_integer(DType a, DType b) {
  if (is_signed_integer(a) == is_signed_integer(b)) return size_of(a) >= size_of(b) ? a : b;
  if (is_signed_integer(b)) std::swap(a, b);
  if (b == u64) return std::nullopt;
  return integer_type(std::max(size_of(a), 2 * size_of(b)), true);
}

std::optional<FormulaType> meet(FormulaType a, FormulaType b) {
  if (a.dtype == boolean) return b;
  if (b.dtype == boolean) return a;
  if (is_float(a.dtype) != is_float(b.dtype)) return is_float(a.dtype) ? a : b;
  if (a.weak || b.weak) return a.weak ? b : a;
  if (a.dtype == b.dtype) return a;
  const std::optional<DType> common = is_float(a.dtype) ? std::nullopt : common_integer(a.dtype, b.dtype);
  return common ? std::optional(FormulaType{*common}) : std::nullopt;
}

/// Whether a node only hands on values that it is given, so that its integers may be floats from the start.
bool only_passes_values(Op op) {
  return op == Op::constant || op == Op::select || op == Op::lookup || op == Op::tagged || op == Op::shift;
}

}  // namespace

Typing::Typing(const Survey& survey, const CreateKernelConfig& config, const Body& body)
    : survey_(survey),
      body_(body),
      index_type_(config.index_dtype),
      default_type_(loaded_type(config.default_dtype)),
      default_float_(is_float(config.default_dtype) ? loaded_type(config.default_dtype) : f64) {
  types_.reserve(survey.nodes.size());
  for (const Expr& expr : survey.nodes) types_.emplace(&expr.node(), infer(expr.node()));
}

FormulaType Typing::literal_type(DType type) const {
  if (is_float(type)) return {default_float_, true};
  return type == boolean || type == u64 ? FormulaType{type} : weak_integer;
}

FormulaType Typing::symbol_type(const Symbol& symbol) const {
  if (survey_.bound_indices.contains(symbol.identity())) return {symbol.dtype().value_or(index_type_)};
  const auto definition = survey_.let_values.find(symbol.identity());
  if (definition == survey_.let_values.end()) return {body_.inputs[survey_.input_positions.at(symbol.identity())].type};
  if (!types_.contains(&definition->second.node()))
    fail("symbol ", quote(symbol.name()), " is read before its 'let'; move the 'let' up");
  return {loaded_type(captured_type(symbol, definition->second))};
}

DType Typing::captured_type(const Symbol& symbol, const Expr& value) const {
  const FormulaType type = (*this)[value.node()];
  // After let(tau, 2), 1 / tau must not be 0. An entry of a table of integers is more likely to be an index.
  const bool is_literal = type.weak && is_float(default_type_) && value.node().op != Op::lookup;
  return symbol.dtype().value_or(is_literal ? default_type_ : type.dtype);
}

FormulaType Typing::infer(const ExprNode& node) const {
  const std::vector<Expr>& operands = node.operands;
  switch (node.op) {
    case Op::constant: return literal_type(node.as<Scalar>().dtype());
    case Op::input: return symbol_type(node.as<Symbol>());
    case Op::coord: return {index_type_};
    case Op::within: check_not_float(operands[0], "an index of " + quote(node.as<IndexRule>().name)); return {i64};
    case Op::cast: return {loaded_type(node.as<DType>())};
    case Op::shift:
    case Op::tagged: return (*this)[operands[0].node()];
    case Op::load: {
      const Field& field = node.as<LoadOf>().field;
      for (const Expr& subscript : operands) {
        if (is_float((*this)[subscript.node()].dtype)) check_not_float(subscript, "an index of " + quote(field.name()));
      }
      return {loaded_type(body_.fields[survey_.field_positions.at(field.identity())].dtype)};
    }
    case Op::lookup: {
      const auto& table = node.as<Table>();
      check_not_float(operands[0], "an index of " + quote(table.name()));
      // DType lists booleans, then integers, then floats.
      const Scalar widest = std::ranges::max(table.values(), {}, &Scalar::dtype);
      return widest.dtype() == u64 ? weak_integer : literal_type(widest.dtype());
    }
    case Op::select: check_not_float(operands[0], "the condition of 'where'"); return common_type(node, 1);
    case Op::reduce: {
      const auto& [combine, index] = node.as<ReduceOver>();
      check_not_float(operands[0], "a bound of " + quote(index.name()));
      check_not_float(operands[1], "a bound of " + quote(index.name()));
      if (info(op_of(combine)).kind != OpKind::logical) return as_number((*this)[operands[2].node()]);
      check_not_float(operands[2], "the value of 'any_over' or 'all_over'");
      return {boolean};
    }
    default: return infer_operation(node);
  }
}

FormulaType Typing::infer_operation(const ExprNode& node) const {
  const OpInfo& about = info(node.op);
  if (node.op == Op::bit_xor && is_float((*this)[node.operands[0].node()].dtype)) {
    fail("an operand of '^' must be an integer or a boolean, but is a float", origin_of(node.operands[0]),
         "; for a power, write pow(a, b)");
  }
  if (about.kind == OpKind::logical || about.kind == OpKind::integer || about.kind == OpKind::bitwise) {
    for (const Expr& operand : node.operands) check_not_float(operand, "an operand of " + quote(about.spelling));
  }
  const FormulaType first = (*this)[node.operands[0].node()];
  if (about.kind == OpKind::logical) return {boolean};
  const bool shifts = node.op == Op::shl || node.op == Op::shr;
  if (shifts && !as_number(first).weak) return first;
  const FormulaType common = common_type(node, 0);
  // A count says nothing about the width of the result: as in C++, 1 << q has room for 18 if q is a byte.
  if (shifts && size_of(as_number(common).dtype) < size_of(i32)) return {i32};
  switch (about.kind) {
    case OpKind::comparison:
      if (node.op != Op::eq && node.op != Op::ne && info(node.operands[0].node().op).kind == OpKind::comparison) {
        fail("the left side of ", quote(about.spelling), " is itself a comparison; write a < b < c as a < b && b < c");
      }
      return {boolean};
    case OpKind::bitwise: return common;
    case OpKind::exact:
    case OpKind::math: return is_float(common.dtype) ? common : FormulaType{default_float_, true};
    default: return as_number(common);
  }
}

FormulaType Typing::common_type(const ExprNode& node, std::size_t first_operand) const {
  const Expr* decider = &node.operands[first_operand];
  FormulaType common = (*this)[decider->node()];
  for (const Expr& operand : std::span(node.operands).subspan(first_operand + 1)) {
    const FormulaType type = (*this)[operand.node()];
    const std::optional<FormulaType> met = meet(common, type);
    if (!met) {
      fail(quote(info(node.op).spelling), " mixes ", common.dtype, origin_of(*decider), " with ", type.dtype,
           origin_of(operand), "; write cast(", common.dtype, ", ...) or cast(", type.dtype,
           ", ...) around one side, or give both one type");
    }
    if (met->dtype != common.dtype || met->weak != common.weak) decider = &operand;
    common = *met;
  }
  return common;
}

/// Names a field or symbol from which the value has its type, as " (from 'u')".
std::string Typing::origin_of(const Expr& value) const {
  const DType type = (*this)[value.node()].dtype;
  for (const ExprNode* node = &value.node();;) {
    if (node->op == Op::load) return " (from " + quote(node->as<LoadOf>().field.name()) + ")";
    if (node->op == Op::input) return " (from " + quote(node->as<Symbol>().name()) + ")";
    const auto next = std::ranges::find_if(node->operands, [&](const Expr& operand) {
      return !(*this)[operand.node()].weak && (*this)[operand.node()].dtype == type;
    });
    if (next == node->operands.end()) return "";
    node = &next->node();
  }
}

DType Typing::computed_type(const ExprNode& node, DType wanted) const {
  const FormulaType type = (*this)[node];
  if (!type.weak || wanted == boolean) return type.dtype;
  if (is_float(wanted) == is_float(type.dtype)) return loaded_type(wanted);
  return is_float(wanted) && only_passes_values(node.op) ? loaded_type(wanted) : type.dtype;
}

void Typing::check_storable(const Expr& value, DType type, const std::string& target) const {
  if (is_float(type) || !is_float((*this)[value.node()].dtype)) return;
  fail(target, " holds ", type, ", but is given a float", origin_of(value), "; write cast(", type, ", ...)");
}

void Typing::check_not_float(const Expr& value, std::string_view role) const {
  if (!is_float((*this)[value.node()].dtype)) return;
  fail(role, " must be an integer or a boolean, but is a float", origin_of(value),
       "; declare it with an integer type, compare it, or write cast(i64, ...)");
}

}  // namespace weft::detail
