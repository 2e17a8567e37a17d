#include "weft/sim/io/frame_list.hpp"

#include <fmt/format.h>

#include <charconv>
#include <filesystem>
#include <fstream>
#include <map>

#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

constexpr std::string_view list_start =
    "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n";
constexpr std::string_view list_entry = "<DataSet timestep=\"";
constexpr std::string_view list_end = "</Collection>\n</VTKFile>\n";

/// Without what an editor may have put around it.
std::string_view bare_line(std::string_view line) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF", blanks = " \t\r";
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  line = line.substr(0, line.find_last_not_of(blanks) + 1);
  return line.substr(line.empty() ? 0 : line.find_first_not_of(blanks));
}

std::string attribute_in(std::string_view line, std::string_view name) {
  const std::string opening = concat(' ', name, "=\"");
  const std::size_t at = line.find(opening);
  if (at == std::string_view::npos) return "";
  line.remove_prefix(at + opening.size());
  return std::string(line.substr(0, line.find('"')));
}

template <class Number>
std::optional<Number> number_from(const std::string& text) {
  Number number{};
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  return problem == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace

std::vector<ListedFrame> read_frame_list(const std::string& path) {
  std::vector<ListedFrame> frames;
  std::ifstream in(path);
  if (std::error_code ignored; !in && std::filesystem::exists(path, ignored))
    fail("cannot read the series ", quote(path));
  for (std::string text; std::getline(in, text);) {
    const std::string_view line = bare_line(text);
    const auto is_line_of = [&](std::string_view lines) {
      return lines.find(concat(line, '\n')) != std::string_view::npos;
    };
    const bool is_entry = line.starts_with(list_entry) && line.ends_with("/>") && line.rfind('<') == 0;
    if (!is_entry && (is_line_of(list_start) || is_line_of(list_end))) continue;
    const std::optional<double> time = number_from<double>(attribute_in(line, "timestep"));
    if (!is_entry || !time || attribute_in(line, "file").empty()) {
      fail(quote(path),
           " is not a series as Weft writes them, so no frame is added; remove it, or choose another name");
    }
    frames.push_back({*time, attribute_in(line, "file"), attribute_in(line, "run"),
                      number_from<std::int64_t>(attribute_in(line, "step")), attribute_in(line, "grid"),
                      attribute_in(line, "fields"), attribute_in(line, "timeline")});
  }
  return frames;
}

std::set<std::string> files_of_other_series(const std::filesystem::path& place) {
  std::set<std::string> files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(place.parent_path(), ignored)) {
    if (!entry.path().native().ends_with(".pvd") || !entry.is_regular_file(ignored)) continue;
    // The files that a link lists are those beside its target.
    if (entry.path() == place || entry.is_symlink(ignored)) continue;
    std::ifstream in(entry.path());
    for (std::string line; std::getline(in, line);) files.insert(attribute_in(line, "file"));
  }
  return files;
}

std::string frame_list_text(const std::vector<ListedFrame>& frames) {
  std::string text(list_start);
  std::map<double, int> parts;  // as which ParaView shows the frames of one time side by side
  for (const ListedFrame& frame : frames) {
    text += fmt::format(R"({}{}" file="{}")", list_entry, frame.time, frame.file);
    if (const int part = parts[frame.time]++; part > 0) text += fmt::format(R"( part="{}")", part);
    if (frame.step) text += fmt::format(R"( step="{}")", *frame.step);
    if (!frame.run.empty())
      text += fmt::format(R"( run="{}" grid="{}" fields="{}")", frame.run, frame.grid, frame.fields);
    if (!frame.timeline.empty()) text += fmt::format(R"( timeline="{}")", frame.timeline);
    text += "/>\n";
  }
  return text.append(list_end);
}

}  // namespace weft::detail
