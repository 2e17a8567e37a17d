// Replays the `console` blocks of docs/tool.md and docs/tuning.md, each page in order and in one folder.
//
// A line after `$ ` goes to a shell, and `$ cat FILE` makes the file if there is none. After `$ weft` alone, the lines
// that start with a prompt are typed into it. In the output, `…` stands for any text, and on a line of its own for
// any lines. A block after the comment `<!-- figures vary -->` must match only in the first word of each line.
#include <sstream>

#include "tests/tools/weft/workshop.hpp"

namespace weft::test {
namespace {

struct Exchange {
  std::string command;
  bool figures_vary = false;
  std::string typed{};
  std::string expected{};
};

std::vector<Exchange> exchanges_in(const std::string& page) {
  std::vector<Exchange> exchanges;
  std::istringstream lines(page);
  bool inside = false, figures_vary = false;
  for (std::string line, previous; std::getline(lines, line); previous = line) {
    if (line.starts_with("```")) {
      inside = line == "```console";
      figures_vary = previous == "<!-- figures vary -->";
    } else if (inside && line.starts_with("$ ")) {
      exchanges.push_back({line.substr(2), figures_vary});
    } else if (inside && exchanges.back().command == "weft" &&
               (line.starts_with("weft> ") || line.starts_with("  ... "))) {
      exchanges.back().typed += line.substr(6) + '\n';
    } else if (inside) {
      exchanges.back().expected += line + '\n';
    }
  }
  return exchanges;
}

std::string first_words(const std::string& text) {
  std::string words;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) words += line.substr(0, line.find(' ')) + '\n';
  return words;
}

bool matches_pattern(std::string_view text, std::string_view pattern) {
  constexpr std::string_view mark = "…";
  const std::size_t gap = pattern.find(mark);
  if (gap == std::string_view::npos) return text == pattern;
  if (!text.starts_with(pattern.substr(0, gap))) return false;
  const bool whole_lines = pattern.substr(gap).starts_with("…\n") && (gap == 0 || pattern[gap - 1] == '\n');
  const std::size_t last = whole_lines ? text.size() : std::min(text.find('\n', gap), text.size());
  for (std::size_t rest = gap; rest <= last; ++rest) {
    if (matches_pattern(text.substr(rest), pattern.substr(gap + mark.size() + (whole_lines ? 1 : 0)))) return true;
  }
  return false;
}

void replay(const char* page, std::size_t least) {
  const Workshop shop;
  const std::vector<Exchange> exchanges = exchanges_in(detail::read_file(source_path(page)));
  BOOST_TEST(exchanges.size() >= least);
  for (const auto& [command, figures_vary, typed, expected] : exchanges) {
    if (command.starts_with("cat ") && !shop.has(command.substr(4))) shop.write(command.substr(4), expected);
    const std::string got = shop.shell("exec 2>&1; " + command, typed).output;
    const bool same = figures_vary ? first_words(got) == first_words(expected) : matches_pattern(got, expected);
    BOOST_CHECK_MESSAGE(same, "$ " << command << '\n' << got.substr(0, 3000) << "but the manual shows\n" << expected);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tool_transcripts, *boost::unit_test::precondition(has_tool))

BOOST_AUTO_TEST_CASE(a_wrong_line_does_not_match) {
  BOOST_TEST(matches_pattern("a 1\nb\nc\nd\n", "a …\n…\nd\n"));
  BOOST_TEST(!matches_pattern("a 1\nb\nd\n", "a …\nd\n"));
  BOOST_TEST(!matches_pattern("a\nb\n", "…\nc\n"));
}

BOOST_AUTO_TEST_CASE(the_manual_shows_what_the_tool_prints, *needs_program("gfortran")) { replay("docs/tool.md", 10); }

BOOST_AUTO_TEST_CASE(the_page_on_tuning_shows_what_the_tool_prints) { replay("docs/tuning.md", 3); }

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
