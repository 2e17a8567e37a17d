#include "weft/plan/schedule/windows.hpp"

#include <algorithm>
#include <map>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/schedule/lay_out.hpp"

namespace weft::detail {
namespace {

class WindowSurvey {
 public:
  WindowSurvey(const Plan& plan, const TiledTask& task)
      : plan_(plan), task_(task), axis_(task.schedule.last_cut_axis()) {}

  std::vector<Window> run(int steps) {
    for_each_part(plan_, task_, steps,
                  [&](const ChainLink& link, std::size_t, auto&&... part) { add(*link.kernel(), part...); });
    std::vector<Window> windows;
    for (auto& [array, use] : uses_) {
      const bool is_scratch = task_.schedule.is_scratch(array);
      use.window.uploaded = !is_scratch && use.overwritten != use.window.cells;
      use.window.downloaded = use.window.downloaded && !is_scratch;
      windows.push_back(use.window);
    }
    return windows;
  }

 private:
  struct Use {
    Window window;
    std::optional<Box> overwritten;  ///< by the first part that touches the array, in all components
  };

  [[nodiscard]] Window window_of(const FieldAccess& access, const TilePart& part, int array) const {
    const FieldPlan& field = plan_.fields[access.field];
    Window window{.field = array, .cells = grown(field.interior, field.halo), .downloaded = access.writes()};
    if (!access.offset) return window;
    window.cells = image(access.map, part.box);
    for (int dimension = 0; dimension < field.rank(); ++dimension) {
      if (kernel_axis(field.field, dimension) != axis_) continue;
      window.dimension = dimension;
      window.below = window.above = (*access.offset)[dimension] - part.skew[axis_];
    }
    return window;
  }

  void add(const KernelTask& kernel, const TilePart& part, const std::vector<int>& arrays) {
    for (const FieldAccess& access : kernel.accesses) {
      const Window more = window_of(access, part, arrays[access.field]);
      const auto [entry, is_new] = uses_.try_emplace(more.field, Use{more, std::nullopt});
      if (is_new && overwrites_all(plan_, kernel, access.field, access.cells)) entry->second.overwritten = more.cells;
      Window& window = entry->second.window;
      window.cells = hull(window.cells, more.cells);
      if (!more.dimension) window.dimension.reset();
      window.below = std::min(window.below, more.below);
      window.above = std::max(window.above, more.above);
      window.downloaded = window.downloaded || more.downloaded;
    }
  }

  const Plan& plan_;
  const TiledTask& task_;
  int axis_;
  std::map<int, Use> uses_;  // by array
};

}  // namespace

std::int64_t Window::layer_bytes(const Plan& plan) const {
  const Box layer = dimension ? with_range(cells, *dimension, 0, 1) : cells;
  return layer.cells() * plan.fields[field].components() * size_of(plan.fields[field].dtype);
}

std::int64_t Window::slot_bytes(const Plan& plan, std::int64_t layers) const {
  constexpr std::int64_t alignment = 256;
  return (layer_bytes(plan) * (dimension ? layers + above - below : 1) + alignment - 1) / alignment * alignment;
}

std::vector<Window> windows_of(const Plan& plan, const TiledTask& task, int steps) {
  return WindowSurvey(plan, task).run(steps);
}

std::int64_t device_bytes(const Plan& plan, const std::vector<Window>& windows, std::int64_t layers) {
  std::int64_t bytes = 0;
  for (const Window& window : windows) bytes += window.slots() * window.slot_bytes(plan, layers);
  return bytes;
}

}  // namespace weft::detail
