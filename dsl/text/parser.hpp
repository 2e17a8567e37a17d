// Formulas and statements. They are evaluated as they are read, and a loop reads its body again for each pass.
#pragma once

#include <string>
#include <vector>

#include "weft/dsl/text/scope.hpp"

namespace weft::detail::text {

class Parser : public Lexer {
 public:
  Parser(const Source& source, Scope& scope) : Lexer(source), scope_(scope) {}

  /// The text has stated its format, as those do that Weft saves.
  void note_version_line() { may_be_saved_ = true; }

  /// A formula, or anything else that has a value, but no assignment.
  Value formula() { return binary(0); }

  /// A loop, `auto`, `let`, an assignment or a formula. What it yields, if anything, is appended.
  void statement(std::vector<Value>& results);

  /// Takes the end of a statement: a comma, a semicolon, a new line, or a closing brace that is left in place.
  void end_statement();

  /// Whether the word comes next, with a name after it.
  [[nodiscard]] bool starts_with(std::string_view keyword) const;

  /// `{...}`, with the type that stood before it.
  Value braces(const std::string& type, const Span& start);

  /// The arguments up to the closing bracket, once the opening one is next.
  std::vector<Value> arguments();

 private:
  class Nesting;

  void loop(std::vector<Value>& results);
  void skip_block();
  Value assignment();
  void update_variable();
  Value binary(int lowest_precedence);
  Value unary();
  Value postfix(Value value);
  Value primary();
  Value named();
  Value call(const std::string& name, const Span& name_span, std::vector<Value> given);

  /// Whether the mark comes next on the same line. On a new one it starts something else.
  [[nodiscard]] bool continues_with(std::string_view mark) const { return peek().is(mark) && !peek().starts_line; }

  Scope& scope_;
  int depth_ = 0;
  int open_loops_ = 0;
  bool may_be_saved_ = false;
};

}  // namespace weft::detail::text
