#include "weft/dsl/text/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

namespace weft::detail::text {
namespace {

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }
std::size_t characters(std::string_view text) { return std::ranges::count_if(text, starts_character); }

/// Control characters would move the caret, or drive the terminal.
std::string printable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(result, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return result;
}

std::size_t character_start(std::string_view text, std::size_t position) {
  while (position > 0 && position < text.size() && !starts_character(text[position])) --position;
  return position;
}

std::size_t line_number(std::string_view before) {
  std::size_t line = 1;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i] == '\r' || (before[i] == '\n' && (i == 0 || before[i - 1] != '\r'))) ++line;
  }
  return line;
}

std::string with_caret(const Span& where, const std::string& message) {
  constexpr std::size_t context = 100;
  const std::string_view text = where.source->text;
  std::size_t start = text.substr(0, where.begin).find_last_of("\r\n") + 1;
  if (start == 0 && where.begin >= 3 && text.starts_with("\xEF\xBB\xBF")) start = 3;
  const std::size_t stop = std::min(text.find_first_of("\r\n", where.begin), text.size());
  const std::size_t first = where.begin - start > context ? character_start(text, where.begin - context / 2) : start;
  const std::size_t last = stop - where.begin > context ? character_start(text, where.begin + context) : stop;

  const std::string lead = (first > start ? "..." : "") + printable(text.substr(first, where.begin - first));
  const std::size_t width = characters(text.substr(where.begin, std::min(where.end, last) - where.begin));
  const std::string place = fmt::format("{}:{}:{}: ", where.source->origin, line_number(text.substr(0, where.begin)),
                                        characters(text.substr(start, where.begin - start)) + 1);
  return concat(where.source->origin.empty() ? "" : place, message, "\n  ", lead,
                printable(text.substr(where.begin, last - where.begin)), last < stop ? "..." : "", "\n  ",
                std::string(characters(lead), ' '), '^', std::string(std::max<std::size_t>(width, 1) - 1, '~'));
}

/// Insertions, deletions, changes and swaps of neighbours. A change of case is free.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); };
  std::vector table(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& best = table[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      best = std::min({table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + !same(a[i - 1], b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        best = std::min(best, table[i - 2][j - 2] + 1);
    }
  }
  return table.back().back();
}

}  // namespace

Source read_source(const std::string& path) {
  std::ifstream in(path, std::ios::binary);
  Source source{path, {}};
  std::array<char, 1 << 16> chunk{};
  while (in && source.text.size() <= most_bytes) {
    in.read(chunk.data(), chunk.size());
    source.text.append(chunk.data(), in.gcount());
  }
  if (!in && !in.eof()) fail("cannot read ", quote(path), ": ", std::generic_category().message(errno));
  return source;
}

TextError::TextError(const Span& where, const std::string& message) : Error(with_caret(where, message)) {}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 48;
  if (text.size() <= longest) return quote(printable(text));
  return quote(printable(text.substr(0, character_start(text, longest))) + "...");
}

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& candidates) {
  constexpr std::size_t longest = 64;
  std::size_t nearest = std::min<std::size_t>((typed.size() + 1) / 3, 3) + 1;
  std::string advice;
  for (const std::string& candidate : candidates) {
    if (typed.size() > longest || candidate.size() > longest) continue;
    if (const std::size_t distance = edit_distance(typed, candidate); distance < nearest) {
      nearest = distance;
      advice = "; did you mean " + excerpt(candidate) + "?";
    }
  }
  return advice;
}

std::string choices(std::string_view typed, const std::vector<std::string>& candidates) {
  std::string advice = did_you_mean(typed, candidates);
  if (!advice.empty() || candidates.empty()) return advice;
  return fmt::format("; choose from {}", fmt::join(candidates, ", "));
}

}  // namespace weft::detail::text
