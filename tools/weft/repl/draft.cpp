#include "tools/weft/repl/draft.hpp"

#include <algorithm>
#include <exception>
#include <ranges>
#include <utility>

#include "weft/dsl/text/document.hpp"
#include "weft/dsl/text/print_formula.hpp"

namespace weft::tool {
namespace {

using detail::text::Lexer;
using detail::text::Source;
using detail::text::Token;

/// One statement at the top level of a text.
struct Entry {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::vector<std::string> head{};  ///< the tokens before its `=` or `:`, which say what it defines
  bool declares = false;
  bool defines = false;
  bool finished = false;  ///< it has no open bracket, and does not end in an operator
};

int nesting_of(const Token& token) {
  if (token.is("(") || token.is("[") || token.is("{")) return 1;
  return token.is(")") || token.is("]") || token.is("}") ? -1 : 0;
}

std::vector<Entry> entries_of(const std::string& text) {
  const Source source{"", text};
  std::vector<Entry> entries;
  int depth = 0;
  bool complete = true;
  bool ended = true;
  bool in_head = false;
  for (Lexer lexer(source); lexer.peek().kind != Token::Kind::end;) {
    const Token token = lexer.take();
    if (depth == 0 && token.is(";")) {
      if (!entries.empty()) entries.back().end = token.span.end;
      ended = true;
      continue;
    }
    if (ended || (depth == 0 && complete && token.starts_line && (token.is_name() || token.is("(")))) {
      const bool declares = std::ranges::count(detail::text::keywords(), token.text) > 0 && !token.is_word("for");
      entries.push_back({.begin = token.span.begin, .declares = declares, .defines = declares});
      in_head = true;
      ended = false;
    }
    Entry& entry = entries.back();
    entry.end = token.span.end;
    entry.defines |= in_head && depth == 0 && token.is("=");
    in_head &= depth > 0 || (!token.is("=") && !token.is(":"));
    if (in_head) entry.head.push_back(token.text);
    depth += nesting_of(token);
    complete = nesting_of(token) < 0 || token.kind != Token::Kind::punctuation;
    entry.finished = complete && depth == 0;
  }
  return entries;
}

/// The commas at which a line of symbols can be cut without a change of meaning. A type is that of all the names before
/// it, so those stay together.
std::vector<std::size_t> cuts_in(const std::string& text, const Entry& entry) {
  if (entry.head.empty() || entry.head.front() != "symbol") return {};
  const Source line{"", text.substr(entry.begin, entry.end - entry.begin)};
  std::vector<std::size_t> cuts;
  std::size_t settled = 0;
  int depth = 0;
  bool is_bare = true;
  for (Lexer lexer(line); lexer.peek().kind != Token::Kind::end;) {
    const Token token = lexer.take();
    depth += nesting_of(token);
    if (depth > 0) continue;
    if (token.is(":") && is_bare) cuts.resize(settled);
    is_bare &= !token.is(":") && !token.is("=");
    if (!token.is(",")) continue;
    cuts.push_back(entry.begin + token.span.begin);
    if (!std::exchange(is_bare, true)) settled = cuts.size();
  }
  return cuts;
}

/// A typed symbol that was declared among others is to replace only itself, so each of those gets a line.
std::string with_symbol_apart(const std::string& text, const std::string& lines) {
  const std::vector<Entry> added = entries_of(lines), entries = entries_of(text);
  if (added.size() != 1 || !cuts_in(lines, added.front()).empty()) return text;
  const auto has_it = [&](const std::string& other) {
    return std::ranges::count(entries_of(other), added.front().head, &Entry::head) > 0;
  };
  for (const Entry& entry : entries) {
    std::string line = text.substr(entry.begin, entry.end - entry.begin);
    const std::vector<std::size_t> cuts = cuts_in(text, entry);
    for (const std::size_t cut : std::views::reverse(cuts)) {
      const std::size_t comma = cut - entry.begin;
      line.replace(comma, line.find_first_not_of(" \t\r\n", comma + 1) - comma, "\nsymbol ");
    }
    if (!cuts.empty() && has_it(line)) return text.substr(0, entry.begin) + line + text.substr(entry.end);
  }
  return text;
}

std::string ending_in_newline(const std::string& text) {
  return text.empty() || text.ends_with('\n') ? text : text + '\n';
}

/// Takes the entry out, and its line if nothing else is on it.
std::string without(std::string text, const Entry& entry) {
  const bool whole_line = (entry.begin == 0 || text[entry.begin - 1] == '\n') && text[entry.end] == '\n';
  return text.erase(entry.begin, entry.end - entry.begin + (whole_line ? 1 : 0));
}

/// An operator goes on from the line before.
bool continues_last_line(const std::string& lines) {
  const Source typed{"", lines};
  const Token first = Lexer(typed).peek();
  return first.kind == Token::Kind::punctuation && !first.is("(");
}

std::string written_out(const detail::text::Value& value) {
  if (const auto* number = value.get<Scalar>()) return detail::concat(*number);
  const auto* list = value.get<detail::text::Braces>();
  if (list == nullptr) return detail::concat(detail::text::as<Expr>(value));
  std::string text;
  for (const detail::text::Value& item : detail::text::items_of(value))
    text += (text.empty() ? "" : ", ") + written_out(item);
  return '{' + text + '}';
}

}  // namespace

std::optional<Draft::Formula> Draft::as_formula(const std::string& lines) const {
  detail::text::Document document;
  document.read({"", text()});
  if (continues_last_line(lines) && document.does_something()) return std::nullopt;
  try {
    const detail::text::Value value = document.evaluate({"", lines});
    return Formula{written_out(value), value.get<Scalar>() == nullptr && value.get<detail::text::Braces>() == nullptr};
  } catch (const Error&) {
    return std::nullopt;  // as a line of the text, it gets the better message
  }
}

Draft::Version Draft::checked(const Source& source, std::size_t typed_end) {
  detail::text::Document document;
  document.read(source);
  if (document.does_something()) static_cast<void>(document.build());
  return {ending_in_newline(source.text), document.scope().names(), document.is_program(), document.states_version(),
          typed_end};
}

std::vector<std::string> Draft::add(const std::string& lines) {
  if (continues_last_line(lines)) {
    const std::string before = ending_in_newline(text().substr(0, current_.typed_end)) + lines;
    advance(checked({"", before + text().substr(current_.typed_end)}, before.size()));
    return {};
  }

  const std::string present = with_symbol_apart(text(), lines);
  std::vector<Entry> stale;
  const std::vector<Entry> added = entries_of(lines);
  for (const Entry& old : entries_of(present)) {
    // In a Program a place is often written several times, and `x = ...` with a bare name is an update.
    const bool replaceable = old.declares || (old.defines && !current_.is_program && old.head.size() > 1);
    if (replaceable && std::ranges::count(added, old.head, &Entry::head) > 0) stale.push_back(old);
  }
  std::vector<std::string> replaced;
  std::string rest = present;
  for (const auto& old : std::views::reverse(stale)) {
    replaced.insert(replaced.begin(), present.substr(old.begin, old.end - old.begin));
    rest = without(rest, old);
  }

  // In place suits a name that later lines use, and at the end a line that uses later names.
  std::vector<std::pair<std::string, std::size_t>> candidates{{rest + lines, rest.size()}};
  if (stale.size() == 1 && added.back().finished) {
    const std::string after = present.substr(stale[0].end);
    // The new lines may end in a comment, which must not swallow what shared a line with the old ones.
    const std::string in_place =
        present.substr(0, stale[0].begin) + lines + (after.starts_with('\n') ? "" : "\n") + after;
    candidates.emplace(candidates.begin(), in_place, stale[0].begin);
  }
  std::exception_ptr error;
  for (const auto& [candidate, start] : candidates) {
    try {
      advance(checked({"", candidate}, start + lines.size()));
      return replaced;
    } catch (const detail::text::UnfinishedText&) {
      throw;
    } catch (const Error&) {
      if (!error || !stale.at(0).declares) error = std::current_exception();
    }
  }
  std::rethrow_exception(error);
}

std::string Draft::file_content() const {
  return (current_.states_version ? "" : detail::text::version_line()) + text();
}

void Draft::replace_all(const Source& source) { advance(checked(source, source.text.size())); }

void Draft::advance(Version next) {
  constexpr std::size_t most_versions = 100;
  if (earlier_.size() == most_versions) earlier_.erase(earlier_.begin());
  earlier_.push_back(std::exchange(current_, std::move(next)));
}

void Draft::undo() {
  if (earlier_.empty()) detail::fail("there is nothing to undo");
  current_ = std::move(earlier_.back());
  earlier_.pop_back();
}

}  // namespace weft::tool
