#include "weft/dsl/text/lexer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "weft/runtime/files/utf8.hpp"

namespace weft::detail::text {
namespace {

bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }

bool is_blank(char32_t c) {
  return c == ' ' || (c >= '\t' && c <= '\r') || c == 0xA0 || (c >= 0x2000 && c <= 0x200B) || c == 0x202F ||
         c == 0x3000 || c == 0xFEFF;
}

/// Letters of any script. Signs and powers are left out, so that `a×b` and `u²` are not taken for names.
bool is_letter(char32_t c) {
  if (c < 0x80) return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  if (std::u32string_view(U"µ∂∆∇∞").find(c) != std::u32string_view::npos) return true;
  return c >= 0xC0 && c != U'×' && c != U'÷' && !is_blank(c) && (c < 0x2000 || c >= 0x2080) &&
         (c < 0x2190 || c > 0x2BFF) && (c < 0x3000 || c > 0x303F) && (c < 0xFF00 || c > 0xFF65);
}

std::size_t word_length(std::string_view text) {
  std::size_t length = 0;
  for (Character c = first_character(text); is_letter(c.code) || is_digit(c.code);
       c = first_character(text.substr(length))) {
    length += c.bytes;
  }
  return length;
}

/// As in C++, a number runs on through letters, so that `2x` is one bad number.
std::size_t number_length(std::string_view text) {
  const std::string_view exponents = text.starts_with("0x") || text.starts_with("0X") ? "pP" : "eE";
  std::size_t length = word_length(text);
  while (length < text.size()) {
    const char c = text[length];
    const bool sign = (c == '+' || c == '-') && exponents.find(text[length - 1]) != std::string_view::npos;
    if (c != '.' && c != '\'' && !sign) break;
    length += 1 + word_length(text.substr(length + 1));
  }
  return length;
}

template <class Number, class Format>
Number parse_digits(const Token& token, std::string_view digits, Format format) {
  Number value{};
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), value, format);
  if (problem == std::errc::result_out_of_range) {
    fail_at(token.span, excerpt(token.text), " is out of the range of ", dtype_of<Number>);
  }
  if (problem != std::errc{} || end != digits.end()) {
    fail_at(token.span, excerpt(token.text),
            " is not a number; write one like 12, 0.5 or 1e-3, and a product with '*'");
  }
  return value;
}

}  // namespace

Lexer::Lexer(const Source& source) : source_(&source), last_{&source} {
  const std::string name = source.origin.empty() ? "the text" : quote(source.origin);
  if (source.text.size() > most_bytes) {
    fail(name, " is longer than the limit of ", most_bytes >> 20, " MiB; write repeated formulas with 'for'");
  }
  if (rest().starts_with("\xFF\xFE") || rest().starts_with("\xFE\xFF")) fail(name, " is UTF-16; save it as UTF-8");
  if (rest().find('\0') != std::string_view::npos) fail(name, " holds a zero byte, so it is not UTF-8 text");
  next_ = scan();
  next_.starts_line = true;
}

Token Lexer::peek_second() const {
  Lexer copy = *this;
  return copy.scan();
}

Token Lexer::take() {
  constexpr std::int64_t bytes_per_token = 32;  // so that a long comment in a loop counts too
  Token taken = std::exchange(next_, scan());
  if (taken.kind != Token::Kind::end) last_ = taken.span;
  spend(1 + static_cast<std::int64_t>(position_ - taken.span.end) / bytes_per_token);
  return taken;
}

void Lexer::rewind(const Lexer& earlier) {
  const std::int64_t spent = spent_;
  *this = earlier;
  spent_ = spent;
}

void Lexer::spend(std::int64_t tokens) {
  spent_ += tokens;
  if (spent_ > most_tokens) {
    fail_at(last_, "with its loops and derivatives written out, the text passes the limit of ", most_tokens, " tokens");
  }
}

bool Lexer::accept(std::string_view mark) {
  if (!next_.is(mark)) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view mark) {
  if (!accept(mark)) refuse(quote(mark));
}

Token Lexer::expect_name(std::string_view what) {
  if (!next_.is_name()) refuse(what);
  return take();
}

void Lexer::close(const Token& opening) {
  const std::string_view closing = opening.is("(") ? ")" : opening.is("[") ? "]" : "}";
  if (accept(closing)) return;
  const std::string unclosed = concat("this ", quote(opening.text), " has no ", quote(closing));
  if (next_.kind == Token::Kind::end) throw UnfinishedText(opening.span, unclosed);
  if (next_.starts_line) fail_at(opening.span, unclosed, " before ", excerpt(next_.span.text()), " on a later line");
  refuse(quote(closing));
}

void Lexer::refuse(std::string_view expected) const {
  if (next_.kind == Token::Kind::end) {
    throw UnfinishedText({source_, last_.end, last_.end}, concat("expected ", expected, ", but the text ends"));
  }
  fail_at(next_.span, "expected ", expected, ", but found ", excerpt(next_.span.text()));
}

/// Returns whether a line ended.
bool Lexer::skip_blanks() {
  bool new_line = false;
  while (true) {
    const std::string_view text = rest();
    const Character c = first_character(text);
    if (is_blank(c.code)) {
      new_line |= c.code == '\n' || c.code == '\r';
      position_ += c.bytes;
    } else if (c.code == '#' || text.starts_with("//")) {
      position_ += std::min(text.find_first_of("\r\n"), text.size());
    } else if (text.starts_with("/*")) {
      const std::size_t end = text.find("*/", 2);
      if (end == std::string_view::npos) throw UnfinishedText(ahead(2), "this comment has no '*/'");
      new_line |= text.substr(0, end).find_first_of("\r\n") != std::string_view::npos;
      position_ += end + 2;
    } else if (text.starts_with("\\\n") || text.starts_with("\\\r")) {
      position_ += text.starts_with("\\\r\n") ? 3 : 2;
    } else {
      return new_line;
    }
  }
}

Token Lexer::scan() {
  Token token{.starts_line = skip_blanks()};
  const std::size_t begin = position_;
  const std::string_view text = rest();
  const auto take_bytes = [&](Token::Kind kind, std::size_t bytes) {
    token.kind = kind;
    token.text = text.substr(0, bytes);
    position_ += bytes;
  };
  if (text.empty()) {
    token.starts_line = true;
  } else if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]))) {
    take_bytes(Token::Kind::number, number_length(text));
  } else if (const std::size_t length = word_length(text); length > 0) {
    take_bytes(Token::Kind::word, length);
  } else if (text[0] == '"' || text[0] == '`') {
    token.kind = text[0] == '"' ? Token::Kind::string : Token::Kind::quoted_name;
    token.text = scan_quoted();
  } else {
    token.kind = Token::Kind::punctuation;
    token.text = scan_punctuation();
  }
  token.span = {source_, begin, position_};
  return token;
}

std::string Lexer::scan_quoted() {
  const Span opening = ahead(1);
  const char mark = source_->text[position_++];
  std::string content;
  for (std::string_view text = rest(); !text.starts_with(mark); text = rest()) {
    if (text.empty() || text[0] == '\n' || text[0] == '\r') fail_at(opening, "this quote is not closed on its line");
    unsigned char byte = text[0];
    std::size_t length = 1;
    if (text.starts_with("\\\\") || text.starts_with(std::string{'\\', mark})) {
      byte = text[length++];
    } else if (byte == '\\') {
      length = 4;
      if (text.size() < length || text[1] != 'x' ||
          std::from_chars(text.data() + 2, text.data() + length, byte, 16).ptr != text.data() + length) {
        fail_at(ahead(1), R"(the escapes are \\, \)", mark, " and \\x with two hexadecimal digits");
      }
    }
    content += static_cast<char>(byte);
    position_ += length;
  }
  ++position_;
  return content;
}

std::string Lexer::scan_punctuation() {
  static constexpr std::array<std::string_view, 14> pairs{"::", "==", "!=", "<=", ">=", "&&", "||",
                                                          "<<", ">>", "+=", "-=", "*=", "/=", "**"};
  const std::string_view text = rest();
  const Character c = first_character(text);
  if (c.bytes == 0) fail_at(ahead(0), "this is not UTF-8; save the file as UTF-8");
  if (c.code == U'−') {  // as pasted from a paper
    position_ += c.bytes;
    return "-";
  }
  if (std::string_view("()[]{},;:.=+-*/%<>&|^~!?").find(text[0]) == std::string_view::npos) {
    fail_at(ahead(c.bytes), "the character ", excerpt(text.substr(0, c.bytes)),
            fmt::format(" (U+{:04X}) has no meaning here; operators and quotes are those of C++", +c.code));
  }
  const std::size_t length = std::ranges::count(pairs, text.substr(0, 2)) + 1;
  position_ += length;
  return std::string(text.substr(0, length));
}

Scalar number_in(const Token& token) {
  std::string text = token.text;
  std::erase(text, '\'');
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  std::string_view digits = std::string_view(text).substr(hexadecimal ? 2 : 0);
  if (digits.find_first_of(hexadecimal ? ".pP" : ".eE") != std::string_view::npos) {
    const auto format = hexadecimal ? std::chars_format::hex : std::chars_format::general;
    if (!digits.ends_with('f') && !digits.ends_with('F')) return parse_digits<double>(token, digits, format);
    return static_cast<double>(parse_digits<float>(token, digits.substr(0, digits.size() - 1), format));
  }
  digits = digits.substr(0, digits.find_last_not_of("uUlL") + 1);
  const Scalar value = parse_digits<std::uint64_t>(token, digits, hexadecimal ? 16 : 10);
  if (!hexadecimal && digits.starts_with('0') && value.bits() > 7) {
    fail_at(token.span, "C++ would read ", excerpt(token.text), " as octal; leave out the leading 0");
  }
  return value.fitted(i64).value_or(value);
}

bool is_plain_word(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && word_length(text) == text.size();
}

std::string enquote(std::string_view text, char mark) {
  std::string result(1, mark);
  while (!text.empty()) {
    const Character c = first_character(text);
    if (c.code < ' ' || c.code == 0x7F) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else {
      if (text[0] == mark || text[0] == '\\') result += '\\';
      result += text.substr(0, c.bytes);
    }
    text.remove_prefix(std::max<std::size_t>(c.bytes, 1));
  }
  return result + mark;
}

}  // namespace weft::detail::text
