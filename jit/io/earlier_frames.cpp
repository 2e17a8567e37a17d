#include "weft/jit/io/earlier_frames.hpp"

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

/// A program that restores its fields by itself counts its steps from 0 again, but its time goes on from the end.
bool takes_up_the_clock(const std::vector<ListedFrame>& frames, std::size_t staying, const Newcomer& newcomer) {
  const bool is_at_end = staying == frames.size() || frames.back().time == newcomer.frame.time;
  return newcomer.has_own_time && is_at_end && newcomer.frame.step <= frames.back().step;
}

}  // namespace

std::size_t frames_that_stay(const std::string& path, const std::vector<ListedFrame>& frames, const Newcomer& newcomer,
                             bool is_in_use) {
  if (is_in_use && !newcomer.restart_step) {
    fail("another run is writing the series ", quote(path), "; give each run a series of its own");
  }
  const std::size_t staying = first_overtaken(frames, newcomer);
  if (frames.empty() || frames.back().run.empty() || (staying == 0 && !is_in_use)) return staying;

  if (std::ranges::count(frames, newcomer.frame.grid, &ListedFrame::grid) == 0) {
    fail("the series ", quote(path), " is of another run, on the cells ", frames.back().grid, " and not ",
         newcomer.frame.grid, "; remove it, or choose another name");
  }
  const bool is_new_simulation = newcomer.frame.step && !newcomer.restart_step;
  if (is_new_simulation && !takes_up_the_clock(frames, staying, newcomer)) {
    fail("the series ", quote(path), " holds frames of another run, from before the time ", newcomer.frame.time,
         "; remove it or choose another name, or to continue that run, call 'load_checkpoint' or 'set_step' first");
  }
  return staying;
}

}  // namespace weft::detail
