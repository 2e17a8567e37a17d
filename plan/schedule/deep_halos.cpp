#include "weft/plan/schedule/deep_halos.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/decomposition.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/chain_links.hpp"
#include "weft/plan/reference/boundary_tasks.hpp"
#include "weft/plan/required_regions.hpp"
#include "weft/plan/schedule/seam_races.hpp"
#include "weft/plan/working_copies.hpp"

namespace weft::detail {
namespace {

/// A periodic axis of the kernels.
struct Ring {
  int axis = 0;
  std::int64_t lower = 0;
  std::int64_t upper = 0;
  const KernelTask* exchange = nullptr;
  bool is_split = false;       ///< among ranks
  bool may_stay_whole = true;  ///< unlike in a GPU's tiles

  [[nodiscard]] Box period_of(const Box& box) const { return with_range(box, axis, lower, upper); }
  [[nodiscard]] bool is_spanned_by(const Box& box) const {
    return box.lower[axis] <= lower && box.upper[axis] >= upper;
  }
  [[nodiscard]] std::int64_t overhang(const Box& elements, int dimension) const {
    return std::max(lower - elements.lower[dimension], elements.upper[dimension] - upper);
  }
  [[nodiscard]] Refusal refusal(const std::string& reason, const std::string& remedy) const {
    const char* options = is_split ? "'ranks' and 'tile_shape'" : "'tile_shape'";
    return {concat("axis ", axis, " is periodic, but ", reason),
            may_stay_whole ? concat(remedy, ", or leave that axis whole in ", options) : remedy, true};
  }
};

bool joins_ends_of(const KernelTask& task, int axis) { return task.joins_ends() && task.halo->axis == axis; }

/// Whether the kernel computes the same from the same values wherever along the axis it runs.
bool is_uniform_along(const KernelTask& task, int axis) {
  const Body& body = task.function.body();
  const auto is_coordinate = [&](NodeId id) { return body[id].op == Op::coord && body[id].index() == axis; };
  return task.dense && !task.frame && body.reductions.empty() &&
         std::ranges::all_of(task.accesses, [](const FieldAccess& access) { return access.offset.has_value(); }) &&
         std::ranges::none_of(reachable(body, effect_roots(body)), is_coordinate);
}

bool is_anti_periodic(const Plan& plan, const FieldPlan& field, int dimension) {
  bool found = false;
  for_each_task<KernelTask>(plan.reference, [&](const KernelTask& task) {
    if (!task.halo || !task.boundary || task.halo->axis != dimension ||
        plan.fields[task.halo->field].alias_set != field.alias_set)
      return;
    const auto* fill = std::get_if<FillGhosts>(&task.boundary->statements().front().node().action);
    found = found || (fill != nullptr && std::holds_alternative<AntiPeriodic>(fill->rule));
  });
  return found;
}

/// Why a halo cannot stand in for the elements that the offsets of an access reach beyond the period.
std::optional<Refusal> refusal_by_period(const Plan& plan, const Ring& ring, const KernelTask& task,
                                         const FieldAccess& access) {
  const FieldPlan& field = plan.fields[access.field];
  const std::optional<int> dimension = dimension_along(field.field, ring.axis);
  if (!access.offset || !dimension) return std::nullopt;
  const std::string name = quote(field.field.name());
  if (field.interior.lower[*dimension] != ring.lower || field.interior.upper[*dimension] != ring.upper)
    return ring.refusal(name + " has another size there", "give it that of the period");
  const auto is_loose = [&](const FieldAccess& other) { return other.field == access.field && !other.offset; };
  if (std::ranges::any_of(task.accesses, is_loose))
    return ring.refusal(concat(task.label, " uses ", name, " at places that are no fixed offsets"),
                        "use offsets alone");
  const Box cells = meant_cells(plan, task, access);
  if (cells.empty() || ring.overhang(cells, *dimension) <= 0 || field.wraps(*dimension)) return std::nullopt;
  if (is_anti_periodic(plan, field, *dimension)) {
    return Refusal{concat("axis ", ring.axis, " is anti-periodic for ", name, ", and a deep halo changes no signs"),
                   ring.may_stay_whole ? "leave that axis whole in 'tile_shape'"
                                       : "only the stages between two such boundaries can become one kernel",
                   true};
  }
  return ring.refusal(concat("the ghosts of ", name, " there are no copies of its other end"),
                      "give it no boundary but 'Periodic' there");
}

/// Refuses a kernel that does not treat the axis as a ring.
std::optional<Refusal> refusal_on_ring(const Plan& plan, const Ring& ring, const KernelTask& task) {
  if (has_users_list(plan, task))
    return ring.refusal(task.label + " runs over an index list", "pick its cells with 'where'");
  const bool may_overhang = task.has_inferred_box && ring.is_spanned_by(task.box) && is_uniform_along(task, ring.axis);
  if (task.halo ? task.box.extent(ring.axis) < ring.upper - ring.lower && !joins_ends_of(task, ring.axis)
                : ring.overhang(task.box, ring.axis) > 0 && !may_overhang) {
    for (const FieldAccess& access : task.halo ? std::span(task.accesses) : std::span<const FieldAccess>()) {
      if (std::optional<Refusal> refusal = refusal_by_period(plan, ring, task, access)) return refusal;
    }
    return ring.refusal(task.label + " tells its two ends apart", task.has_inferred_box
                                                                      ? "tag what it stores with 'tags::inlined'"
                                                                      : "keep it within the period");
  }
  for (const FieldAccess& access : task.accesses) {
    if (std::optional<Refusal> refusal = refusal_by_period(plan, ring, task, access)) return refusal;
  }
  return std::nullopt;
}

/// A field that the chain only reads needs no halo, and so no period, if each cell reads it from its owner's
/// coordinates. That is how accesses without an offset are made.
void read_from_owners(const Plan& plan, std::span<const Ring> rings, const std::set<int>& changed, Block& body) {
  std::set<int> fields;
  for_each_task<KernelTask>(body, [&](const KernelTask& task) {
    for (const FieldAccess& access : task.accesses) {
      const auto refuses = [&](const Ring& ring) { return refusal_by_period(plan, ring, task, access).has_value(); };
      if (!access.writes() && !changed.contains(plan.fields[access.field].alias_set) &&
          std::ranges::any_of(rings, refuses))
        fields.insert(access.field);
    }
  });
  for_each_task<KernelTask>(body, [&](KernelTask& task) {
    for (FieldAccess& access : task.accesses) {
      if (fields.contains(access.field)) access.offset.reset();
    }
  });
}

/// The owner's coordinates lie with another rank. A GPU's kernel takes them for a field without all axes too.
std::optional<Refusal> refusal_by_ranks(const Plan& plan, const Ring& ring, const KernelTask& task, TileMemory memory) {
  for (const FieldAccess& access : task.accesses) {
    const FieldPlan& field = plan.fields[access.field];
    const bool is_from_owner = !access.offset || (memory == TileMemory::shared && field.rank() != task.box.rank());
    if (ring.is_split && field.cuts[ring.axis] && is_from_owner && !access.writes()) {
      return ring.refusal(concat("a rank lacks the elements of ", quote(field.field.name()), " at its other end"),
                          "read it by offsets, with all axes, that size and a 'Periodic' boundary");
    }
  }
  return std::nullopt;
}

/// A stage anywhere in the Program that runs in the field's ghosts, as one that adds a jump to a periodic boundary
/// does. They then hold more than images of the interior.
const KernelTask* stage_in_ghosts(const Plan& plan, const Ring& ring, const FieldPlan& field, int dimension) {
  const KernelTask* found = nullptr;
  for_each_task<KernelTask>(plan.reference, [&](const KernelTask& task) {
    const auto stores_there = [&](const FieldAccess& access) {
      return access.writes() && plan.fields[access.field].alias_set == field.alias_set &&
             ring.overhang(access.cells, dimension) > 0 && (!access.offset || ring.overhang(task.box, ring.axis) > 0);
    };
    if (!task.halo && std::ranges::any_of(task.accesses, stores_there)) found = &task;
  });
  return found;
}

/// Deep halos stand in for a reverse exchange by widening the stage whose stores it moves, so that must be among them.
bool follows_its_stage(std::span<const KernelTask* const> kernels, const KernelTask& reverse) {
  return std::ranges::all_of(reverse.accesses, [&](const FieldAccess& read) {
    const auto is_moved = [&](const FieldAccess& store) {
      return store.writes() && store.field == read.field && store.shares_component(read) &&
             intersects(store.cells, read.cells);
    };
    return read.writes() || std::any_of(kernels.begin(), std::ranges::find(kernels, &reverse), [&](const auto* task) {
             return !task->halo && std::ranges::any_of(task->accesses, is_moved);
           });
  });
}

/// Whether a kernel reads the field other than through a halo, and so may look for its own ghosts there.
bool is_read_in_place(const TiledTask& tiled, int field) {
  std::size_t position = 0;
  return std::ranges::any_of(links_of(tiled.body), [&](const ChainLink& link) {
    const bool is_deferred = tiled.schedule.deferred.contains(position++);
    return link.kernel() != nullptr && std::ranges::any_of(link.kernel()->accesses, [&](const FieldAccess& access) {
             return access.field == field && (is_deferred || !access.offset);
           });
  });
}

/// Walks a time block from its end to its start, widening each kernel by what later ones read.
class DeepHalos {
 public:
  DeepHalos(const Plan& plan, std::vector<Ring> rings, TiledTask& tiled, std::vector<Index>& halos)
      : plan_(plan),
        rings_(std::move(rings)),
        tiled_(tiled),
        halos_(halos),
        required_(plan, [this](int field, const Box& elements) { return beyond_periods(field, elements); }),
        at_starts_(required_) {}

  std::optional<Refusal> run() {
    // Other accesses are made from their owners' coordinates, and need no halo.
    Block body = tiled_.body;
    for_each_task<KernelTask>(body, [](KernelTask& task) {
      std::erase_if(task.accesses, [](const auto& access) { return !access.offset; });
    });
    const std::vector<ChainLink> links = links_of(tiled_.body);
    const std::vector<ChainLink> by_offsets = links_of(body);
    for (auto& step : std::views::reverse(tiled_.schedule.parts)) {
      std::optional<RequiredRegions> if_skipped;  // the side of a branch that the walk is in
      for (std::size_t position = step.size(); position-- > 0;) {
        const ChainLink& link = links[position];
        if (!if_skipped && !link.sides.empty()) if_skipped = required_;
        if (const auto* rotate = link.task->as<RotateTask>()) required_.step_back(*rotate);
        if (!step[position].empty()) widen(*link.kernel(), *by_offsets[position].kernel(), step[position]);
        if (if_skipped && (position == 0 || links[position - 1].sides != link.sides))
          required_.require(*std::exchange(if_skipped, std::nullopt));
      }
      if (refusal_) return refusal_;
      at_starts_.require(required_);
    }
    write_opening();
    for (std::size_t number = 0; number < halos_.size(); ++number)
      halos_[number] = halos_[plan_.fields[number].alias_set];
    return refusal_;
  }

 private:
  template <class Visit>
  void for_each_ring(int field, const Visit& visit) const {
    for (const Ring& ring : rings_) {
      if (const std::optional<int> dimension = dimension_along(plan_.fields[field].field, ring.axis))
        visit(ring, *dimension);
    }
  }

  [[nodiscard]] BoxSet beyond_periods(int field, const Box& elements) const {
    Box within = elements;
    for_each_ring(field,
                  [&](const Ring& ring, int along) { within = with_range(within, along, ring.lower, ring.upper); });
    return without(elements, within);
  }

  void widen(const KernelTask& task, const KernelTask& by_offsets, std::vector<TilePart>& parts) {
    if (std::ranges::any_of(rings_, [&](const Ring& ring) { return joins_ends_of(task, ring.axis); })) {
      // What the boundary would have filled is computed, so that it is there after the time block too.
      for (const FieldAccess& store : task.accesses) {
        if (store.writes() && task.role == Role::exchange) required_.require(store, store.cells);
      }
      parts.clear();
      return;
    }
    Box anywhere = task.box;
    Box widest = task.box;
    for (const Ring& ring : rings_) {
      anywhere = with_range(anywhere, ring.axis, -limits::coordinate, limits::coordinate);
      if (task.halo) {
        const bool has_corners = plan_.fields[task.halo->field].wraps(ring.axis);
        widest = has_corners ? hull(widest, ring.period_of(widest)) : ring.period_of(widest);
      }
      // What was stored across the seam, and moved back, is now stored by cells of the halo.
      for (const FieldAccess& store : by_offsets.accesses) {
        const std::int64_t offset = store.writes() && !task.halo ? (*store.offset)[ring.axis] : 0;
        if (offset != 0) widest = hull(widest, with_range(widest, ring.axis, ring.lower - offset, ring.upper - offset));
      }
    }
    widest = hull(widest, required_.cells_to_run(by_offsets, anywhere).value_or(widest));
    for (const Ring& ring : rings_) parts = images_of(task, parts, ring, widest);
    std::vector<Box> boxes;
    for (const TilePart& part : parts) {
      boxes.push_back(part.box);
      for (const FieldAccess& access : by_offsets.accesses) deepen(access.field, image(access.map, part.box));
    }
    required_.step_back(by_offsets, boxes);
  }

  static std::vector<TilePart> images_of(const KernelTask& task, const std::vector<TilePart>& parts, const Ring& ring,
                                         const Box& widest) {
    const int axis = ring.axis;
    const bool is_one_part = (task.halo || ring.is_spanned_by(task.box)) && is_uniform_along(task, axis);
    std::vector<TilePart> images;
    for (const TilePart& part : parts) {
      const Box wanted = with_range(part.box, axis, widest.lower[axis], widest.upper[axis]);
      if (is_one_part) images.push_back({wanted, part.image});
      for (std::int64_t periods = -1; periods <= 1 && !is_one_part; ++periods) {
        const Index shift = on_axis(wanted.rank(), axis, periods * (ring.upper - ring.lower));
        TilePart one{intersection(moved(task.halo ? ring.period_of(part.box) : part.box, shift), wanted), part.image};
        one.image[axis] = shift[axis];
        if (!one.box.empty()) images.push_back(one);
      }
    }
    return images;
  }

  [[nodiscard]] bool loads_from_owners() const {
    return tiled_.schedule.memory == TileMemory::shared && plan_.grid.sharing() == nullptr;
  }

  void refuse(const Refusal& refusal) {
    if (!refusal_) refusal_ = refusal;
  }

  void work_on_copies(int alias_set) {
    if (tiled_.copies.fields.contains(alias_set)) return;
    for (int number = 0; number < std::ssize(plan_.fields); ++number) {
      if (plan_.fields[number].alias_set == alias_set) tiled_.copies.fields.insert(number);
    }
  }

  void deepen(int number, const Box& elements) {
    const FieldPlan& field = plan_.fields[number];
    for_each_ring(number, [&](const Ring& ring, int dimension) {
      const std::int64_t depth = ring.overhang(elements, dimension);
      if (depth <= 0) return;
      if (const KernelTask* stage = field.has_inferred_bounds() || !deepened_.emplace(number, dimension).second
                                        ? nullptr
                                        : stage_in_ghosts(plan_, ring, field, dimension)) {
        refuse(ring.refusal(concat(stage->label, " stores into the ghosts of ", quote(field.field.name())),
                            "keep it within the period"));
      }
      const bool may_copy = field.given && may_work_on_copies(plan_) && tiled_.schedule.memory == TileMemory::cache &&
                            tiled_.schedule.steps() > 1;
      // The ghosts of a copy that never goes back may be overwritten.
      bool has_free_halo = !field.given && field.ghost[dimension] == 0;
      if (may_copy || loads_from_owners()) {
        has_free_halo =
            field.ghost[dimension] == 0 || (!field.written && !(may_copy && is_read_in_place(tiled_, number)));
      }
      if (!field.has_inferred_bounds() && !field.wraps(dimension) && !has_free_halo) {
        refuse(ring.refusal(
            quote(field.field.name()) + " has no periodic boundary there, so its halo is not Weft's to fill",
            "give it one, or let Weft allocate it"));
      } else if (field.given && !may_copy && !loads_from_owners() && depth > field.ghost[dimension]) {
        refuse(ring.refusal(concat("the array given for ", quote(field.field.name()), " has no room for a deep halo"),
                            "give it more ghost layers, or let Weft allocate it"));
      } else if (depth > ring.upper - ring.lower) {
        refuse(ring.refusal("it is shorter than the halo would be", "take fewer steps at once"));
      }
      if (may_copy && (depth > field.ghost[dimension] || !field.wraps(dimension))) work_on_copies(field.alias_set);
      std::int64_t& known = halos_[field.alias_set][dimension];
      if (!loads_from_owners()) known = std::max(known, depth);
    });
  }

  /// Axis by axis, so that the later ones take the edges along.
  void write_opening() {
    std::map<int, Box> wanted;
    at_starts_.for_each([&](const Patch& patch) {
      Box& around = wanted.try_emplace(patch.field, patch.cells).first->second;
      around = hull(around, patch.cells);
    });
    for (const auto& [field_number, elements] : wanted) {
      const int number = field_number;
      const Box around = elements;
      const FieldPlan& field = plan_.fields[number];
      deepen(number, around);
      std::vector<int> components(field.components());
      std::iota(components.begin(), components.end(), 0);
      Index filled = field.ghost;
      for_each_ring(number, [&](const Ring& ring, int dimension) {
        std::int64_t width = ring.overhang(around, dimension);
        if (width > 0 && field.has_inferred_bounds())
          refuse(
              ring.refusal(quote(field.field.name()) + " is not written whole in each step", "write it in one stage"));
        // Such tiles do not need it, but what follows them may read the ghosts that their boundaries would have filled.
        if (loads_from_owners()) width = field.wraps(dimension) ? std::min(width, field.ghost[dimension]) : 0;
        if (width <= 0 || refusal_) return;
        filled[dimension] = 0;
        append_exchange_tasks(plan_,
                              {number, dimension, {components, components}, width, grown(field.interior, filled)},
                              ring.exchange->function.config(), tiled_.opening);
        filled[dimension] = std::max(width, field.ghost[dimension]);
      });
    }
    for_each_task<KernelTask>(tiled_.opening, [&](KernelTask& task) { find_accesses(plan_, task); });
  }

  const Plan& plan_;
  std::vector<Ring> rings_;
  TiledTask& tiled_;
  std::vector<Index>& halos_;
  RequiredRegions required_;
  RequiredRegions at_starts_;               // of any step, since a time block may be shorter
  std::set<std::pair<int, int>> deepened_;  // fields and their dimensions
  std::optional<Refusal> refusal_;
};

}  // namespace

std::optional<Refusal> add_deep_halos(const Plan& plan, const std::vector<int>& axes, TiledTask& tiled,
                                      std::vector<Index>& halos) {
  std::vector<const KernelTask*> kernels;
  for (std::size_t position = 0; const ChainLink& link : links_of(tiled.body)) {
    if (!tiled.schedule.deferred.contains(position++) && link.kernel() != nullptr) kernels.push_back(link.kernel());
  }
  std::vector<Ring> rings;
  std::vector<int> periodic;
  for (const int axis : axes) {
    const auto exchange = std::ranges::find_if(kernels, [&](const auto* task) { return joins_ends_of(*task, axis); });
    if (exchange == kernels.end()) continue;
    const Box& period = plan.fields[(*exchange)->halo->field].interior;
    const Sharing* sharing = plan.grid.sharing();
    rings.push_back({axis, period.lower[axis], period.upper[axis], *exchange,
                     sharing != nullptr && axis < plan.grid.rank() && sharing->decomposition.slabs(axis) > 1,
                     tiled.schedule.memory != TileMemory::shared});
    periodic.push_back(axis);
  }
  if (rings.empty()) return std::nullopt;
  std::set<int> changed;
  for (const KernelTask* task : kernels) {
    for (const FieldAccess& access : task->accesses) {
      if (access.writes() && task->role != Role::receivers) changed.insert(plan.fields[access.field].alias_set);
    }
  }
  for_each_task<RotateTask>(
      tiled.body, [&](const RotateTask& task) { changed.insert(plan.fields[task.fields.front()].alias_set); });
  read_from_owners(plan, rings, changed, tiled.body);
  for (const KernelTask* task : kernels) {
    for (const FieldAccess& access : task->accesses) {
      const FieldPlan& field = plan.fields[access.field];
      if (!access.offset && changed.contains(field.alias_set))
        return rings.front().refusal(
            concat(task->label, " uses ", quote(field.field.name()), " at places that are no fixed offsets"),
            "use offsets alone");
    }
    for (const Ring& ring : rings) {
      if (std::optional<Refusal> refusal = refusal_on_ring(plan, ring, *task)) return refusal;
      if (std::optional<Refusal> refusal = refusal_by_ranks(plan, ring, *task, tiled.schedule.memory)) return refusal;
      if (task->role == Role::reverse_exchange && joins_ends_of(*task, ring.axis) && !follows_its_stage(kernels, *task))
        return ring.refusal(task->label + " are apart from their stage", "store at the cell");
    }
    if (const std::optional<int> field = race_across_seams(plan, *task, periodic)) {
      return Refusal{concat(task->label, " updates ", quote(plan.fields[*field].field.name()),
                            " in place, in cells that are neighbours across a periodic boundary"),
                     "make the period a multiple of the number of colours", true};
    }
  }
  return DeepHalos(plan, std::move(rings), tiled, halos).run();
}

}  // namespace weft::detail
