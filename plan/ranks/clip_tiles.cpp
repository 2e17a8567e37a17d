#include "weft/plan/ranks/clip_tiles.hpp"

#include <algorithm>
#include <ranges>

#include "weft/plan/boxes.hpp"

namespace weft::detail {
namespace {

/// Walks a pass from its end to its start.
class PassClipping {
 public:
  PassClipping(const Shares& shares, int process, const TiledTask& tiled)
      : shares_(shares), plan_(shares.plan()), process_(process), tiled_(tiled) {
    for (const FieldPlan& field : plan_.fields) {
      needs_.emplace_back(field.components());
      pass_.touched.push_back({field.interior.lower, field.interior.lower});
    }
    at_starts_ = needs_;
  }

  ClippedPass run() {
    pass_.parts = tiled_.parts;
    for (auto& step : std::views::reverse(pass_.parts)) {
      for (std::size_t position = step.size(); position-- > 0;) {
        if (const auto* rotate = tiled_.body[position].as<RotateTask>()) rotate_entries_back(*rotate, needs_);
        if (const auto* kernel = tiled_.body[position].as<KernelTask>()) clip(*kernel, step[position]);
      }
      for_each_need(needs_,
                    [&](const Patch& patch) { add_new(at_starts_[patch.field][patch.component], patch.cells); });
    }
    for_each_need(at_starts_, [&](const Patch& patch) {
      if (std::ranges::count(tiled_.scratch, patch.field) == 0) pass_.fetched.push_back(patch);
    });
    return std::move(pass_);
  }

 private:
  /// For each field and component, the cells of other holders.
  using Needs = std::vector<std::vector<std::vector<Box>>>;

  template <class Visit>
  static void for_each_need(const Needs& needs, const Visit& visit) {
    for (int field = 0; field < std::ssize(needs); ++field) {
      for (int component = 0; component < std::ssize(needs[field]); ++component) {
        for (const Box& cells : needs[field][component]) visit(Patch{field, component, cells});
      }
    }
  }

  /// Calls `visit` with each contact on a split field, the cells that it has from `box`, and each component's needs.
  template <class Visit>
  void for_each_contact(const KernelTask& task, const Box& box, const Visit& visit) {
    for (const Contact& contact : task.contacts) {
      if (!contact.offset || shares_.split_axes(contact.field) == 0) continue;
      const Box cells = moved(along_field(box, plan_.fields[contact.field].field), *contact.offset);
      for (int component = contact.first_component; component < contact.end_component; ++component) {
        visit(contact, cells, needs_[contact.field][component]);
      }
    }
  }

  [[nodiscard]] Box needed_cells(const KernelTask& task, const Box& box) {
    const Varies axes = shares_.split_axes(task);
    if (axes == 0) return box;
    Box needed = shares_.clipped(process_, axes, box);
    for_each_contact(task, box, [&](const Contact& contact, const Box& cells, const std::vector<Box>& needs) {
      if (!contact.writes()) return;
      const auto add = [&](const Box& elements) {
        needed = hull(needed, cells_touching(box, plan_.fields[contact.field].field, *contact.offset, elements));
      };
      add(shares_.held(process_, contact.field, cells));
      std::ranges::for_each(needs, add);
    });
    return needed;
  }

  void clip(const KernelTask& task, std::vector<TilePart>& parts) {
    for (TilePart& part : parts) part.box = needed_cells(task, part.box);
    std::erase_if(parts, [](const TilePart& part) { return part.box.empty(); });
    for (const TilePart& part : parts) {
      for_each_contact(task, part.box, [&](const Contact& contact, const Box& cells, std::vector<Box>& needs) {
        pass_.touched[contact.field] = hull(pass_.touched[contact.field], cells);
        if (contact.mode == Mode::must_write) needs = without(std::move(needs), cells);
      });
    }
    for (const TilePart& part : parts) {
      for_each_contact(task, part.box, [&](const Contact& contact, const Box& cells, std::vector<Box>& needs) {
        if (contact.writes()) return;
        for (const Box& piece : without({cells}, shares_.held(process_, contact.field, cells))) add_new(needs, piece);
      });
    }
  }

  const Shares& shares_;
  const Plan& plan_;
  int process_;
  const TiledTask& tiled_;
  Needs needs_;
  Needs at_starts_;
  ClippedPass pass_;
};

}  // namespace

ClippedPass clip_pass(const Shares& shares, int process, const TiledTask& tiled) {
  return PassClipping(shares, process, tiled).run();
}

}  // namespace weft::detail
