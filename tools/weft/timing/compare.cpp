#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>

#include "tools/weft/json.hpp"
#include "tools/weft/timing/differences.hpp"
#include "tools/weft/timing/timing.hpp"

namespace weft::tool {
namespace {

std::size_t screen_width() {
  constexpr std::size_t usual = 160, least = 60;
  winsize window{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0
             ? std::max<std::size_t>(window.ws_col, least)
             : usual;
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
  {
    const Subject subject(request, source);
    const std::optional<Index> size = Inputs(subject, request.inputs, 0).size(subject);
    first.size = fmt::to_string(fmt::join(size ? *size : subject.size(), ","));
  }
  Request second = first;
  for (const std::string& change : request.changes) {
    second.options.push_back(change);
    if (change.starts_with("target=")) second.device.clear();
  }
  const Source other = request.other_file.empty() ? source : detail::text::read_source(request.other_file);
  const std::array sides{Subject(first, source), Subject(second, other)};

  const std::string form = !request.form.empty()                                  ? request.form
                           : sides[0].script().kernel && sides[1].script().kernel ? "schedule"
                                                                                  : "plan";
  const auto code_of = [&](Request shown, const Source& text) {
    shown.json = false;
    shown.form = form;
    return show(shown, text);
  };
  const std::string before = code_of(first, source), after = code_of(second, other);
  CompareReport report{difference(before, after), {}};

  std::deque<TimedJob> jobs;
  std::vector<const TimedJob*> present;
  for (const Subject& side : sides) {
    if (is_present(side.device())) present.push_back(&jobs.emplace_back(side, request));
  }
  const std::vector<Timing> timings = time_in_turns(present, request.rounds);
  for (std::size_t i = 0; i < present.size(); ++i) report.timings[&present[i]->subject - sides.data()] = timings[i];
  if (request.json) return json_of(report);

  std::string text = report.diff.empty()                   ? "the two are the same in this form\n"
                     : form == "plan" || form == "kernels" ? side_by_side(before, after, screen_width())
                                                           : report.diff;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    text += side == 0 ? "before  " : "after   ";
    text += report.timings[side] ? timing_line(*report.timings[side])
                                 : concat("not timed: this machine has no ", sides[side].device(), '\n');
  }
  if (timings.size() < 2) return text;
  return text + fmt::format("speed   {:.2f} times that before\n", timings[0].seconds() / timings[1].seconds());
}

}  // namespace weft::tool
