#include <algorithm>
#include <sstream>
#include <utility>

#include "tools/weft/json.hpp"
#include "tools/weft/timing/timing.hpp"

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

/// The lines that differ, with a few around them. Empty if none does.
std::string difference(const std::string& before, const std::string& after) {
  constexpr std::size_t context = 3;
  const std::vector<std::string> lines = merged(lines_of(before), lines_of(after));
  std::string text;
  bool skipped = false;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const auto near = std::span(lines).first(std::min(i + context + 1, lines.size())).subspan(i - std::min(i, context));
    const bool shown = std::ranges::any_of(near, [](const std::string& line) { return line[0] != ' '; });
    if (shown) text += (skipped ? "  ...\n" : "") + lines[i] + '\n';
    skipped = !shown;
  }
  return text;
}

std::string timing_line(const Timing& timing) {
  return fmt::format("{} ({} to {}), {}\n", with_prefix(timing.seconds(), "s"), with_prefix(timing.rounds.front(), "s"),
                     with_prefix(timing.rounds.back(), "s"), with_prefix(timing.cells / timing.seconds(), "cells/s"));
}

}  // namespace

std::string compare(const Request& request, const Source& source) {
  if (request.form == "binary") fail("the form 'binary' has no lines to compare; use 'asm'");
  // Both sides get the size of the first, since the default depends on the device.
  Request first = request;
  const auto is_file = [](const std::string& input) { return input.ends_with(".npy"); };
  if (first.size.empty() && std::ranges::none_of(request.inputs, is_file)) {
    first.size = fmt::to_string(fmt::join(Subject(request, source).size(), ","));
  }
  Request second = first;
  for (const std::string& change : request.changes) {
    second.options.push_back(change);
    if (change.starts_with("target=")) second.device.clear();
  }
  const std::array sides{Subject(first, source), Subject(second, source)};

  const auto code_of = [&](Request shown) {
    shown.json = false;
    if (shown.form.empty()) shown.form = sides[0].script().kernel ? "schedule" : "plan";
    return show(shown, source);
  };
  CompareReport report{difference(code_of(first), code_of(second)), {}};

  const std::vector<Device> devices = available_devices();
  std::vector<const Subject*> present;
  for (const Subject& side : sides) {
    if (std::ranges::count(devices, side.device()) > 0) present.push_back(&side);
  }
  const std::vector<Timing> timings = time_subjects(present, request);
  for (std::size_t i = 0; i < present.size(); ++i) report.timings[present[i] - sides.data()] = timings[i];
  if (request.json) return json_of(report);

  std::string text = report.diff.empty() ? "the two are the same in this form\n" : report.diff;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    text += side == 0 ? "before  " : "after   ";
    text += report.timings[side] ? timing_line(*report.timings[side])
                                 : concat("not timed: this machine has no ", sides[side].device(), '\n');
  }
  if (timings.size() < 2) return text;
  return text + fmt::format("speed   {:.2f} times that before\n", timings[0].seconds() / timings[1].seconds());
}

}  // namespace weft::tool
