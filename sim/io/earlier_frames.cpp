#include "weft/sim/io/earlier_frames.hpp"

#include <algorithm>
#include <cmath>

#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

/// Whether the frame led up to the state from which the newcomer goes on, and so will not be saved again.
bool precedes_restart(const ListedFrame& frame, const Newcomer& newcomer) {
  if (!newcomer.restart_step || !frame.step) return false;
  const bool is_saved_again = frame.step == newcomer.frame.step && frame.fields == newcomer.frame.fields;
  return frame.step <= newcomer.restart_step && !is_saved_again;
}

/// The first frame with which the series reached the newcomer's time, whichever way its times run.
std::size_t first_overtaken(const std::vector<ListedFrame>& frames, const Newcomer& newcomer) {
  if (!newcomer.has_own_time && !newcomer.frame.step) return frames.size();
  const auto turn = std::ranges::adjacent_find(frames, std::not_equal_to(), &ListedFrame::time);
  double before = turn != frames.end() && turn[1].time < turn[0].time ? HUGE_VAL : -HUGE_VAL;
  for (std::size_t k = 0; k < frames.size(); before = frames[k++].time) {
    const auto [least, most] = std::minmax(before, frames[k].time);
    const bool reaches = least <= newcomer.frame.time && newcomer.frame.time <= most;
    if (reaches && !precedes_restart(frames[k], newcomer)) return k;
  }
  return frames.size();
}

}  // namespace

std::size_t frames_that_stay(const std::string& path, const std::vector<ListedFrame>& frames, const Newcomer& newcomer,
                             bool is_in_use) {
  if (is_in_use && !newcomer.restart_step) {
    fail("another run is writing the series ", quote(path), "; give each run a series of its own",
         newcomer.frame.step ? ", or to continue that run, call 'set_step' first" : "");
  }
  const std::size_t staying = first_overtaken(frames, newcomer);
  if (frames.empty() || (staying == 0 && !is_in_use)) return staying;

  const auto refuse = [&](const std::string& how, std::string_view remedy) {
    fail("the series ", quote(path), " holds frames of another run, ", how, "; remove it or choose another name",
         remedy);
  };
  // The first release did not note what a frame holds.
  const auto none_has_its = [&](std::string ListedFrame::* what) {
    return std::ranges::none_of(
        frames, [&](const ListedFrame& frame) { return frame.run.empty() || frame.*what == newcomer.frame.*what; });
  };
  if (none_has_its(&ListedFrame::grid)) {
    refuse(concat("on the cells ", frames.back().grid, " and not ", newcomer.frame.grid), "");
  }
  if (newcomer.restart_step) return staying;
  if (newcomer.frame.step) {
    refuse(concat("from before the time ", newcomer.frame.time),
           ", or to continue that run, call 'load_checkpoint' or 'set_step' first");
  }
  if (frames.back().step) {
    refuse("which a Simulation saved",
           ", or to continue that run, first save a frame of a Simulation after 'load_checkpoint' or 'set_step'");
  }
  if (none_has_its(&ListedFrame::fields)) refuse("with arrays of other names", "");
  return staying;
}

}  // namespace weft::detail
