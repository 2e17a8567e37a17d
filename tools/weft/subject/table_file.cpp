#include "tools/weft/subject/table_file.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string_view>
#include <system_error>
#include <utility>

#include "weft/dsl/text/source.hpp"

namespace weft::tool {
namespace {

using detail::fail;
using detail::text::excerpt;
using Cells = std::vector<std::string>;

std::string in_lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

/// A spreadsheet's `#DIV/0!` or `#N/A` starts no comment, which would drop its row unseen.
bool starts_comment(std::string_view rest) {
  const std::string_view word = rest.substr(0, rest.find_first_of(" \t,;"));
  const bool is_error = word == "#N/A" || word == "#NV" || word.ends_with('!') || word.ends_with('?');
  return !is_error || std::ranges::any_of(word, [](char c) { return c >= 'a' && c <= 'z'; });
}

/// A blank as the separator stands for any run of blanks and tabs. Empty cells at the end are dropped.
Cells cells_of(std::string_view line, char separator) {
  Cells cells(1);
  bool in_quotes = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '"') {
      in_quotes = !in_quotes;
    } else if (!in_quotes && c == '#' && (cells.back().empty() || cells.back().back() == ' ') &&
               starts_comment(line.substr(at))) {
      break;
    } else if (in_quotes || (c != separator && (separator != ' ' || c != '\t'))) {
      cells.back() += c;
    } else if (separator != ' ' || !cells.back().empty()) {
      cells.emplace_back();
    }
  }
  std::ranges::transform(cells, cells.begin(), trimmed);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

/// A comma that parts no columns is a decimal point.
std::optional<double> number_in(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  double number = 0;
  const char* end = cell.data() + cell.size();
  const auto result = std::from_chars(cell.data() + (cell.starts_with('+') ? 1 : 0), end, number);
  return result == std::from_chars_result{end, {}} && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

bool is_number(const std::string& cell) { return number_in(cell).has_value(); }

/// As 1,234 may be.
bool may_be_thousands(const std::string& cell) {
  const std::size_t first = cell.find_first_not_of("+-");
  const std::size_t comma = cell.find(',');
  return comma != std::string::npos && comma + 4 == cell.size() && comma - first <= 3 && cell[first] != '0';
}

/// A heading's `X [m]` names the column `x`.
std::string column_name(const std::string& cell) {
  return in_lower_case(trimmed(cell.substr(0, cell.find_first_of("(["))));
}

std::vector<std::string_view> lines_in(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  return lines;
}

/// Where the rows start, and how to read them.
struct TableLayout {
  std::size_t first_line = 0;
  char separator = ',';
  std::vector<std::size_t> picked{};  ///< by a heading
  std::size_t width = 0;
};

std::vector<std::size_t> picked_by(const Cells& heading, const std::vector<Cells>& columns) {
  std::vector<std::size_t> picked;
  for (const Cells& names : columns) {
    const auto is_named = [&](const std::string& cell) {
      return std::ranges::count(names, column_name(cell), in_lower_case) > 0;
    };
    if (std::ranges::count_if(heading, is_named) != 1) return {};
    picked.push_back(std::ranges::find_if(heading, is_named) - heading.begin());
  }
  return picked;
}

/// A title is passed over, but no line that may be a row with a slip in it.
TableLayout layout_of(const std::vector<std::string_view>& lines, const std::vector<Cells>& columns) {
  constexpr std::array separators{';', '\t', ',', ' '};
  std::optional<TableLayout> at_doubtful_line;
  for (std::size_t line = 0; line < lines.size(); ++line) {
    for (const char separator : separators) {
      const Cells cells = cells_of(lines[line], separator);
      if (std::vector<std::size_t> picked = picked_by(cells, columns); !picked.empty())
        return {line + 1, separator, std::move(picked), cells.size()};
    }
    std::optional<TableLayout> doubtful;
    std::size_t most_cells = 0;
    for (const char separator : separators) {
      const Cells cells = cells_of(lines[line], separator);
      const TableLayout layout{line, separator, {}, columns.size()};
      const bool is_cut = cells.size() > 1 || (columns.size() == 1 && separator == ' ' && !cells.empty());
      const auto numbers = static_cast<std::size_t>(std::ranges::count_if(cells, is_number));
      if (is_cut && numbers == cells.size()) return at_doubtful_line.value_or(layout);
      if (numbers == 0 || 2 * numbers < cells.size() || cells.size() <= most_cells) continue;
      doubtful = layout;
      most_cells = cells.size();
    }
    if (!at_doubtful_line) at_doubtful_line = doubtful;
  }
  if (!at_doubtful_line) fail("it holds no row of numbers");
  return *at_doubtful_line;
}

std::string heading_for(const std::vector<Cells>& columns) {
  std::string heading;
  for (const Cells& names : columns) {
    if (names.empty()) return "";
    heading += (heading.empty() ? "" : ",") + names.front();
  }
  return detail::concat(", or name those to read in a heading such as ", detail::quote(heading));
}

}  // namespace

bool is_table_file(const std::string& path) {
  const std::string ending = in_lower_case(std::filesystem::path(path).extension());
  return ending == ".csv" || ending == ".tsv" || ending == ".txt" || ending == ".dat" || ending == ".xyz";
}

std::vector<std::vector<double>> read_table(const std::string& path, const std::vector<Cells>& columns) {
  std::ifstream in(path, std::ios::binary);
  if (!in) fail(std::generic_category().message(errno));
  std::ostringstream content;
  content << in.rdbuf();
  const std::string text = std::move(content).str();
  if (text.find('\0') != std::string::npos) fail("it is not UTF-8 text; save it as that, or as a .npy file");
  const std::vector<std::string_view> lines = lines_in(text);
  const auto [first_line, separator, picked, width] = layout_of(lines, columns);

  std::vector<std::vector<double>> rows;
  std::optional<std::string> doubt;
  bool has_decimal_commas = separator == ';';
  for (std::size_t line = first_line; line < lines.size(); ++line) {
    const Cells cells = cells_of(lines[line], separator);
    if (cells.empty()) continue;
    if (cells.size() > width || cells.size() < (picked.empty() ? width : std::ranges::max(picked) + 1)) {
      fail("line ", line + 1, ", ", excerpt(lines[line]), ", has ", cells.size(),
           cells.size() == 1 ? " column" : " columns", "; give each row ", width,
           picked.empty() ? heading_for(columns) : ", as the heading has");
    }
    std::vector<double>& row = rows.emplace_back();
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const std::string& cell = cells[picked.empty() ? column : picked[column]];
      const std::optional<double> number = number_in(cell);
      if (!number) fail("line ", line + 1, " has ", excerpt(cell), " where a plain number is needed");
      row.push_back(*number);
      if (!may_be_thousands(cell)) has_decimal_commas |= cell.find(',') != std::string::npos;
      if (may_be_thousands(cell) && !doubt) doubt = detail::concat("in line ", line + 1, ", ", excerpt(cell));
    }
  }
  if (doubt && !has_decimal_commas) fail(*doubt, " may be a fraction or thousands; write it with a point or no comma");
  return rows;
}

}  // namespace weft::tool
