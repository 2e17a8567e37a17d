#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "weft/dsl/text/source.hpp"
#include "weft/ir/core/scalar.hpp"

namespace weft::detail::text {

struct Token {
  enum class Kind : std::uint8_t { end, word, quoted_name, number, string, punctuation };
  Kind kind = Kind::end;
  std::string text{};  ///< with quotes and escapes removed
  Span span{};
  bool starts_line = false;

  [[nodiscard]] bool is(std::string_view mark) const { return kind == Kind::punctuation && text == mark; }
  [[nodiscard]] bool is_word(std::string_view word) const { return kind == Kind::word && text == word; }
  [[nodiscard]] bool is_name() const { return kind == Kind::word || kind == Kind::quoted_name; }
};

/// A position in a source. A copy can go on from the same place.
class Lexer {
 public:
  explicit Lexer(const Source& source);

  [[nodiscard]] const Token& peek() const { return next_; }
  [[nodiscard]] Token peek_second() const;
  Token take();

  /// Takes the punctuation if it comes next.
  bool accept(std::string_view mark);
  void expect(std::string_view mark);
  Token expect_name(std::string_view what);

  /// Takes the bracket that closes `opening`.
  void close(const Token& opening);

  [[noreturn]] void refuse(std::string_view expected) const;

  /// Of the token taken last.
  [[nodiscard]] const Span& last() const { return last_; }

  /// Goes back to where a copy stands. The tokens since then stay counted.
  void rewind(const Lexer& earlier);

  /// Counts work towards `most_tokens`.
  void spend(std::int64_t tokens);

 private:
  [[nodiscard]] Span ahead(std::size_t bytes) const { return {source_, position_, position_ + bytes}; }
  [[nodiscard]] std::string_view rest() const { return std::string_view(source_->text).substr(position_); }
  bool skip_blanks();
  Token scan();
  std::string scan_quoted();
  std::string scan_punctuation();

  const Source* source_;
  std::size_t position_ = 0;
  Token next_;
  Span last_;
  std::int64_t spent_ = 0;
};

/// An i64, a u64 or an f64, from a literal as C++ writes it.
Scalar number_in(const Token& token);

/// Whether the lexer would take it for one word.
bool is_plain_word(std::string_view text);

/// Between two of `mark`, with the escapes that the lexer reads.
std::string enquote(std::string_view text, char mark);

}  // namespace weft::detail::text
