#include "weft/dsl/text/caret.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>

// `^` binds so loosely that the operands of `3 * 10^8 + 1` are `3 * 10` and `8 + 1`. So this looks at the numbers that
// stand next to it, as a reader does.
namespace weft::detail::text {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

/// Without blanks, and with any minus sign as `-`.
std::string squeezed(std::string_view text) {
  constexpr std::string_view minus = "\u2212";
  std::string result;
  for (std::size_t k = 0; k < text.size(); ++k) {
    if (text.substr(k).starts_with(minus)) {
      result += '-';
      k += minus.size() - 1;
    } else if (std::isspace(static_cast<unsigned char>(text[k])) == 0) {
      result += text[k];
    }
  }
  return result;
}

/// The value of `3`, `-3` or `(-3)`.
std::optional<std::int64_t> decimal_literal(std::string_view text) {
  while (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  if (text.starts_with('+')) text.remove_prefix(1);
  std::int64_t value = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), value);
  return problem == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

// More than a literal needs, and few enough that a long chain of `^` is read in linear time.
constexpr std::size_t nearby_bytes = 64;

/// The literal that ends the operand, unless it belongs to an operator on bits, as in `x % 2 ^ y`.
std::optional<std::int64_t> base_in(std::string_view operand) {
  const std::string text = squeezed(operand.substr(operand.size() - std::min(operand.size(), nearby_bytes)));
  const std::size_t before = text.ends_with(')') ? text.rfind('(') - 1 : text.find_last_not_of(decimal_digits);
  if (before >= text.size()) return decimal_literal(text);
  if (std::string_view("+-*/").find(text[before]) == std::string_view::npos) return std::nullopt;
  return decimal_literal(std::string_view(text).substr(before + 1));
}

/// The literal that starts the operand.
std::optional<std::int64_t> exponent_in(std::string_view operand) {
  const std::string text = squeezed(operand.substr(0, nearby_bytes));
  const std::size_t end = text.starts_with('(') ? text.find(')') + 1 : text.find_first_of("+-*/", 1);
  return decimal_literal(std::string_view(text).substr(0, end));
}

/// The same signs of a power where numbers go by name, as in `x ^ -n`, or in `b ^ n` after `auto b = 10`.
bool is_power_by_names(const Value& left, const Value& right, CaretContext context) {
  const auto* base = left.get<Scalar>();
  if (right.get<Scalar>() == nullptr || (base == nullptr && context.may_be_saved)) return false;
  const std::string exponent = squeezed(right.span.text().substr(0, nearby_bytes));
  const std::string both = concat(left.span.text().substr(0, nearby_bytes), ' ', exponent);
  if (both.find("0x") != std::string::npos || both.find("0X") != std::string::npos) return false;
  if (exponent.starts_with('-') || exponent.starts_with("(-")) return true;
  const bool works_on_bits = both.find_first_of("%&|~<>") != std::string::npos;
  return base != nullptr && !works_on_bits && !context.is_in_loop &&
         (base->as<double>() == 2 || base->as<double>() == 10);
}

}  // namespace

void check_is_no_power(const Value& left, const Span& caret, const Value& right, CaretContext context) {
  const std::optional<std::int64_t> base = base_in(left.span.text()), exponent = exponent_in(right.span.text());
  const bool is_tight = left.span.end == caret.begin && caret.end == right.span.begin;
  const bool is_of_numbers = left.get<Scalar>() != nullptr && right.get<Scalar>() != nullptr;
  const bool usual_base = base && (*base == 2 || *base == 10 || *base < 0);
  const bool usual_exponent =
      exponent && (*exponent < 0 || *exponent == 2 || (is_tight && *exponent > 2 && *exponent < 10));
  const bool has_two_literals = base && exponent && (is_tight || is_of_numbers);
  const bool is_power = context.may_be_saved ? has_two_literals && (usual_base || usual_exponent)
                                             : has_two_literals || usual_base || usual_exponent;
  if (!is_power && !is_power_by_names(left, right, context)) return;
  fail_at(caret, "'^' is the exclusive or of bits; for a power, write pow(a, b) or a number like 1e-3, and for bits, ",
          "write the numbers beside it in hexadecimal, as in n ^ 0x2");
}

}  // namespace weft::detail::text
