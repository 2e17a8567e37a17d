#include "weft/dsl/text/parser.hpp"

#include <algorithm>

#include "weft/dsl/assignments.hpp"
#include "weft/dsl/text/caret.hpp"
#include "weft/dsl/text/functions.hpp"
#include "weft/dsl/text/operation.hpp"
#include "weft/ir/formula/expr_node.hpp"

namespace weft::detail::text {
namespace {

const OpInfo* operator_spelled(std::string_view spelling, int arity) {
  for (const OpInfo& about : all_ops()) {
    if (about.precedence > 0 && about.arity == arity && about.spelling == spelling) return &about;
  }
  return nullptr;
}

const OpInfo* operator_of(const Token& token, int arity) {
  return token.kind == Token::Kind::punctuation ? operator_spelled(token.text, arity) : nullptr;
}

bool assigns(const Token& token) {
  return token.is("=") || token.is("+=") || token.is("-=") || token.is("*=") || token.is("/=");
}

/// The value that `target = value` or `target += value` leaves.
Value assigned(const Value& target, const Token& mark, const Value& value) {
  if (mark.is("=")) return value;
  return operate(operator_spelled(mark.text.substr(0, 1), 2)->op, std::array{target, value},
                 target.span.through(value.span));
}

Value element_of_field(const Field& field, const std::vector<Value>& given) {
  if (given.size() == 1 && given[0].get<Braces>() != nullptr) return field(as<std::vector<Expr>>(given[0]));
  std::vector<Expr> offsets;
  offsets.reserve(given.size());
  for (const Value& offset : given) offsets.push_back(as<Expr>(offset));
  return field(std::move(offsets));
}

Value subscripted(const Value& object, const Value& index) {
  if (const auto* access = object.get<Access>()) return (*access)[as<Expr>(index)];
  if (const auto* table = object.get<Table>()) return (*table)[as<Expr>(index)];
  if (const auto* field = object.get<Field>()) {
    fail("offsets go in parentheses and components after them, as in ", excerpt(field->name() + "(1, 0)[2]"));
  }
  const auto* list = object.get<Braces>();
  if (list == nullptr) object.refuse("a table, a list or an element with components before '['");
  const auto position = as<std::int64_t>(index);
  if (position < 0 || position >= std::ssize(list->items)) {
    fail("the list has ", list->items.size(), " items, so none is number ", position);
  }
  return list->items[position];
}

std::int64_t nodes_in(const Value& value) {
  std::int64_t count = 1;
  if (const auto* formula = value.get<Expr>()) count = std::ssize(post_order({formula, 1}));
  if (const auto* list = value.get<Braces>()) {
    for (const Value& item : list->items) count += nodes_in(item);
  }
  return count;
}

}  // namespace

class Parser::Nesting {
 public:
  explicit Nesting(Parser& parser) : depth_(parser.depth_) {
    if (depth_ == deepest_nesting) {
      fail_at(parser.peek().span, "this nests deeper than the limit of ", deepest_nesting, "; name parts with 'auto'");
    }
    ++depth_;
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth_; }

 private:
  int& depth_;
};

bool Parser::starts_with(std::string_view keyword) const { return peek().is_word(keyword) && peek_second().is_name(); }

void Parser::statement(std::vector<Value>& results) {
  if (starts_with("for")) {
    loop(results);
    return;
  }
  if (starts_with("auto") || starts_with("let")) {
    const Token keyword = take();
    const Token name = take();
    expect("=");
    const Value value = assignment();
    if (keyword.is_word("auto")) {
      if (value.get<Word>() != nullptr && value.get<Word>()->advice) value.refuse("");
      scope_.declare(name, value, true);
      return;
    }
    if (scope_.find(name.text) == nullptr) scope_.declare(name, located(name.span, [&] { return Symbol(name.text); }));
    results.emplace_back(let(as<Symbol>(scope_.find(name.text)->at(name.span)), as<Expr>(value)),
                         keyword.span.through(last()));
  } else if (peek().is_name() && scope_.is_variable(peek().text) && assigns(peek_second())) {
    update_variable();
  } else {
    results.push_back(assignment());
  }
}

void Parser::end_statement() {
  if (!accept(",") && !peek().is(";") && !peek().is("}") && !peek().starts_line) {
    refuse("an operator or the end of the statement");
  }
  while (accept(";")) continue;
}

void Parser::loop(std::vector<Value>& results) {
  const Nesting nesting(*this);
  take();
  const Token name = take();
  if (!peek().is_word("in")) refuse("'in', as in 'for i in 0:3 { ... }'");
  take();
  const auto begin = as<std::int64_t>(formula());
  expect(":");
  const auto end = as<std::int64_t>(formula());
  if (!peek().is("{")) refuse("'{'");
  if (begin >= end) {
    skip_block();
    return;
  }

  const Lexer body = *this;
  ++open_loops_;
  for (std::int64_t pass = begin; pass < end; ++pass) {
    rewind(body);
    spend(static_cast<std::int64_t>(name.text.size()));
    scope_.declare(name, Scalar(pass));
    const Token opening = take();
    for (; !peek().is("}") && peek().kind != Token::Kind::end; end_statement()) statement(results);
    close(opening);
    scope_.forget(name.text);
  }
  --open_loops_;
}

void Parser::skip_block() {
  const Token opening = take();
  for (int open = 0; (open > 0 || !peek().is("}")) && peek().kind != Token::Kind::end; take()) {
    open += static_cast<int>(peek().is("{")) - static_cast<int>(peek().is("}"));
  }
  close(opening);
}

void Parser::update_variable() {
  const Token name = take();
  const Token mark = take();
  const Value old = scope_.find(name.text)->at(name.span);
  const Value value = assigned(old, mark, formula());
  if (value.get<Word>() != nullptr) value.refuse("a formula");
  scope_.declare(name, value, true);
}

Value Parser::assignment() {
  Value target = formula();
  if (!assigns(peek())) return target;
  if (target.get<Symbol>() != nullptr) {
    fail_at(target.span, "'=' stores in a field, but ", excerpt(target.span.text()),
            " is a symbol; write 'let' before it, or use set_sum or set_scalar");
  }
  if (target.get<Word>() != nullptr && did_you_mean(target.span.text(), scope_.names()).empty()) {
    fail_at(target.span, excerpt(target.span.text()), " is not declared; to name a formula, write 'auto' before it");
  }
  auto element = as<Access>(target);
  const Token mark = take();
  const auto value = as<Expr>(assigned(target, mark, formula()));
  return {located(target.span, [&] { return std::move(element) = value; }), target.span.through(last())};
}

Value Parser::binary(int lowest_precedence) {
  Value left = unary();
  while (true) {
    if (peek().is("**")) fail_at(peek().span, "there is no '**'; write pow(a, b), or a * a");
    if (peek().is("?")) fail_at(peek().span, "there is no '?'; write where(condition, a, b)");
    const OpInfo* about = operator_of(peek(), 2);
    if (about == nullptr || about->precedence < lowest_precedence) return left;
    const Span mark = take().span;
    const Value right = binary(about->precedence + 1);
    if (about->op == Op::bit_xor) check_is_no_power(left, mark, right, {may_be_saved_, open_loops_ > 0});
    left = operate(about->op, std::array{left, right}, left.span.through(right.span));
  }
}

Value Parser::unary() {
  const Nesting nesting(*this);
  const OpInfo* about = operator_of(peek(), 1);
  if (about == nullptr && !peek().is("+")) return postfix(primary());
  const Span start = take().span;
  const Value operand = unary();
  const Span whole = start.through(last());
  return about == nullptr ? operand.at(whole) : operate(about->op, std::array{operand}, whole);
}

Value Parser::postfix(Value value) {
  while (true) {
    const Span start = value.span;
    if (continues_with("(")) {
      if (value.get<Field>() == nullptr) value.refuse("a field or a function before '('");
      const std::vector<Value> offsets = arguments();
      value = located(start.through(last()), [&] { return element_of_field(*value.get<Field>(), offsets); });
    } else if (continues_with("[")) {
      const std::vector<Value> indices = arguments();
      const Span whole = start.through(last());
      if (indices.size() != 1 && value.get<Field>() == nullptr) fail_at(whole, "write one index in each [ ]");
      value = located(whole, [&] { return subscripted(value, indices.empty() ? value : indices[0]); });
    } else if (continues_with(".") || (peek().is(".") && functions().contains("." + peek_second().text))) {
      take();
      const Token name = expect_name("a member such as 'at'");
      value = call("." + name.text, name.span, {value});
    } else {
      return value;
    }
    value.span = start.through(last());
  }
}

Value Parser::primary() {
  if (peek().is_name()) return named();
  if (peek().is("{")) return braces("", peek().span);
  if (peek().kind != Token::Kind::number && peek().kind != Token::Kind::string && !peek().is("(")) refuse("a formula");
  const Token token = take();
  if (token.kind == Token::Kind::number) return {number_in(token), token.span};
  if (token.kind == Token::Kind::string) return {token.text, token.span};
  const Value inner = assignment();
  close(token);
  return inner.at(token.span.through(last()));
}

Value Parser::named() {
  const Token first = take();
  if (const Value* declared = scope_.find(first.text); declared != nullptr && !peek().is("::")) {
    return declared->at(first.span);
  }
  std::string name = first.text;
  while (accept("::")) {
    if (name == "weft" || name == "std" || name == "numbers") name.clear();
    name += (name.empty() ? "" : "::") + expect_name("a name").text;
  }
  const Span span = first.span.through(last());
  if (const auto found = constants().find(name); found != constants().end()) return found->second.at(span);
  if (continues_with("(")) return call(name, span, {});
  if (continues_with("{") && name == "Program") return {as<Program>(braces("", span)), span.through(last())};
  if (continues_with("{")) return braces(name == "Index" ? "" : name, span);
  if (name.find("::") != std::string::npos) return {Word{name}, span};
  const auto advice = [name, &scope = scope_] {
    if (functions().contains(name)) return concat(" is a function: ", name, '(', functions().at(name).parameters, ')');
    const std::string near = did_you_mean(name, scope.names());
    return " is not declared" + (near.empty() ? "; declare it with 'field', 'symbol' or 'auto'" : near);
  };
  return {Word{name, advice}, span};
}

Value Parser::call(const std::string& name, const Span& name_span, std::vector<Value> given) {
  const auto found = functions().find(name);
  if (found == functions().end() && !given.empty()) {
    fail_at(name_span, "there is no member ", excerpt(name), choices(name, {".at", ".tagged", ".uniform", ".normal"}));
  }
  if (found == functions().end()) {
    fail_at(name_span, excerpt(name), " is neither a field nor a function", did_you_mean(name, scope_.names()));
  }
  if (!peek().is("(")) refuse("'('");
  const Span start = given.empty() ? name_span : given[0].span;
  for (Value& argument : arguments()) given.push_back(std::move(argument));
  for (const Value& argument : given) {
    if (const auto* list = argument.get<Braces>()) spend(list->size);
  }
  Value result = invoke(name, found->second, {std::move(given), start.through(last())});
  if (found->second.expands) spend(nodes_in(result));
  return result;
}

std::vector<Value> Parser::arguments() {
  const Token opening = take();
  std::vector<Value> result;
  if (!peek().is(")") && !peek().is("]")) {
    do result.push_back(assignment());
    while (accept(","));
  }
  close(opening);
  return result;
}

Value Parser::braces(const std::string& type, const Span& start) {
  const Token opening = take();
  Braces result{type};
  for (; !peek().is("}") && !peek().is(")") && peek().kind != Token::Kind::end; end_statement()) {
    if (accept(".")) {
      result.designators.push_back(expect_name("the name of a member").span);
      if (!peek().is("{")) expect("=");
      result.items.push_back(formula());
    } else {
      statement(result.items);
      result.designators.resize(result.items.size());
    }
    if (peek().is(")")) break;
  }
  close(opening);
  const Span whole = start.through(last());
  for (const Value& item : result.items) {
    const auto* inner = item.get<Braces>();
    result.size += inner != nullptr ? inner->size : 1;
    if (inner != nullptr) result.depth = std::max(result.depth, inner->depth + 1);
  }
  if (result.depth > deepest_nesting || result.size > most_tokens) {
    fail_at(whole, "a list nests at most ", deepest_nesting, " deep, and holds at most ", most_tokens, " items");
  }
  return {std::move(result), whole};
}

}  // namespace weft::detail::text
