#include "tools/weft/timing/differences.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <span>
#include <sstream>
#include <utility>
#include <vector>

namespace weft::tool {
namespace {

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

/// Every line of both, after "  ", "- " or "+ ". It looks only a little ahead for where they meet again, and so takes
/// time in proportion to the lines.
std::vector<std::string> merged(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  constexpr std::size_t lookahead = 64;
  std::vector<std::string> result;
  std::vector<std::string> added;  // they follow all the lines that they replace
  for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    std::pair<std::size_t, std::size_t> skip{1, 1};
    bool found = false;
    for (std::size_t total = 0; total < lookahead && !found; ++total) {
      for (std::size_t k = 0; k <= total && !found; ++k) {
        found = i + k < a.size() && j + total - k < b.size() && a[i + k] == b[j + total - k];
        if (found) skip = {k, total - k};
      }
    }
    for (; skip.first > 0 && i < a.size(); --skip.first) result.push_back("- " + a[i++]);
    for (; skip.second > 0 && j < b.size(); --skip.second) added.push_back("+ " + b[j++]);
    if (!found) continue;
    std::ranges::move(std::exchange(added, {}), std::back_inserter(result));
    result.push_back("  " + a[i++]);
    ++j;
  }
  std::ranges::move(added, std::back_inserter(result));
  return result;
}

bool is_near_change(const std::vector<std::string>& lines, std::size_t i) {
  constexpr std::size_t context = 3;
  const auto near = std::span(lines).first(std::min(i + context + 1, lines.size())).subspan(i - std::min(i, context));
  return std::ranges::any_of(near, [](const std::string& line) { return line[0] != ' '; });
}

/// Breaks at blanks, and indents what follows a break.
std::vector<std::string> wrapped(const std::string& line, std::size_t width) {
  const std::size_t indent = std::min(line.find_first_not_of(' '), width / 2);
  std::vector<std::string> pieces;
  std::string rest = line;
  for (std::size_t start = indent; rest.size() > width; start = indent + 4) {
    std::size_t cut = rest.rfind(' ', width);
    if (cut == std::string::npos || cut <= start) cut = rest.find(' ', width);
    if (cut == std::string::npos) break;
    pieces.push_back(rest.substr(0, cut));
    rest = std::string(indent + 4, ' ') + rest.substr(cut + 1);
  }
  pieces.push_back(rest);
  return pieces;
}

std::string two_columns(const std::string& left, char mark, const std::string& right, std::size_t width) {
  std::vector<std::string> lefts = wrapped(left, width), rights = wrapped(right, width);
  lefts.resize(std::max(lefts.size(), rights.size()));
  rights.resize(lefts.size());
  std::string text;
  for (std::size_t row = 0; row < lefts.size(); ++row) {
    text += fmt::format("{:<{}} {} {}", lefts[row], width, mark, rights[row]);
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

}  // namespace

std::string difference(const std::string& before, const std::string& after) {
  const std::vector<std::string> lines = merged(lines_of(before), lines_of(after));
  std::string text;
  bool skipped = false;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const bool shown = is_near_change(lines, i);
    if (shown) text += (skipped ? "  ...\n" : "") + lines[i] + '\n';
    skipped = !shown;
  }
  return text;
}

std::string side_by_side(const std::string& before, const std::string& after, std::size_t width) {
  const std::size_t column = (width - 3) / 2;
  const std::vector<std::string> lines = merged(lines_of(before), lines_of(after));
  const auto end_of_run = [&](std::size_t from, char sign) {
    while (from < lines.size() && lines[from][0] == sign) ++from;
    return from;
  };
  std::string text = two_columns("before", ' ', "after", column);
  for (std::size_t i = 0; i < lines.size();) {
    if (lines[i][0] == ' ') {
      const bool shown = is_near_change(lines, i);
      if (shown) text += two_columns(lines[i].substr(2), ' ', lines[i].substr(2), column);
      if (!shown && (i == 0 || is_near_change(lines, i - 1))) text += two_columns("...", ' ', "...", column);
      ++i;
      continue;
    }
    const std::size_t middle = end_of_run(i, '-'), end = end_of_run(middle, '+');
    for (std::size_t left = i, right = middle; left < middle || right < end; ++left, ++right) {
      text += two_columns(left < middle ? lines[left].substr(2) : "",
                          left >= middle ? '>'
                          : right >= end ? '<'
                                         : '|',
                          right < end ? lines[right].substr(2) : "", column);
    }
    i = end;
  }
  return text;
}

}  // namespace weft::tool
