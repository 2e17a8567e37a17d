#include "weft/plan/schedule/deep_halos.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/reference/boundary_tasks.hpp"
#include "weft/plan/schedule/seam_races.hpp"

namespace weft::detail {
namespace {

/// Layers beyond the lower and the upper face.
using Overhang = std::array<std::int64_t, 2>;

void raise_to(Overhang& overhang, const Overhang& other) {
  overhang = {std::max(overhang[0], other[0]), std::max(overhang[1], other[1])};
}

bool joins_ends_of(const KernelTask& task, int axis) {
  return (task.role == Role::exchange || task.role == Role::reverse_exchange) && task.halo->axis == axis;
}

/// Whether the kernel computes the same from the same values wherever along the axis it runs.
bool is_uniform_along(const KernelTask& task, int axis) {
  const Body& body = task.function.body();
  const auto is_coordinate = [&](NodeId id) { return body[id].op == Op::coord && body[id].index() == axis; };
  return task.dense && !task.frame && body.reductions.empty() &&
         std::ranges::all_of(task.accesses, [](const FieldAccess& access) { return access.offset.has_value(); }) &&
         std::ranges::none_of(reachable(body, effect_roots(body)), is_coordinate);
}

/// For each field, whether the first thing that a step does to its array is to write all of it.
std::vector<bool> overwritten_first(const Plan& plan, const Block& body) {
  std::vector<int> array_of(plan.fields.size());
  std::iota(array_of.begin(), array_of.end(), 0);
  std::vector<bool> touched(plan.fields.size());
  std::vector<bool> result(plan.fields.size());
  for (const Task& task : body) {
    if (const auto* rotate = task.as<RotateTask>()) rotate_entries(*rotate, array_of);
    const auto* kernel = task.as<KernelTask>();
    if (kernel == nullptr) continue;
    std::map<int, int> whole_components;
    for (const FieldAccess& access : kernel->accesses) {
      const FieldPlan& field = plan.fields[access.field];
      const bool is_whole =
          access.mode == Mode::must_write && is_zero(*access.offset) && access.cells.contains(field.interior);
      whole_components[access.field] += is_whole ? 1 : -field.components();
    }
    for (const auto& [field, count] : whole_components) {
      if (!touched[array_of[field]]) result[array_of[field]] = count == plan.fields[field].components();
      touched[array_of[field]] = true;
    }
  }
  return result;
}

/// Walks a pass from its end to its start along one periodic axis, widening each kernel by what later ones read.
class AxisHalo {
 public:
  AxisHalo(const Plan& plan, int axis, const KernelTask& exchange, TiledTask& tiled, DeepHalos& halos)
      : plan_(plan),
        axis_(axis),
        lower_(plan.fields[exchange.halo->field].interior.lower[axis]),
        upper_(plan.fields[exchange.halo->field].interior.upper[axis]),
        tiled_(tiled),
        halos_(halos),
        needs_(plan.fields.size()) {}

  /// Returns what each field's array must hold beyond the interior when the pass starts.
  std::vector<Overhang> run() {
    for_each_task<KernelTask>(tiled_.body, [&](const KernelTask& task) { check(task); });
    for (auto step = tiled_.parts.rbegin(); step != tiled_.parts.rend() && halos_.obstacle.empty(); ++step) {
      for (std::size_t position = step->size(); position-- > 0;) {
        if (const auto* rotate = tiled_.body[position].as<RotateTask>()) rotate_entries_back(*rotate, needs_);
        if (const auto* kernel = tiled_.body[position].as<KernelTask>()) widen(*kernel, (*step)[position]);
      }
    }
    return needs_;
  }

 private:
  void refuse(const std::string& obstacle) {
    if (!halos_.obstacle.empty()) return;
    halos_.obstacle = concat("axis ", axis_, " is periodic, but ", obstacle);
  }

  [[nodiscard]] bool spans_period(const KernelTask& task) const {
    return task.box.lower[axis_] <= lower_ && task.box.upper[axis_] >= upper_;
  }

  /// Refuses a kernel that does not treat the axis as a ring.
  void check(const KernelTask& task) {
    if (has_users_list(plan_, task)) refuse(task.label + " runs over an index list");
    const bool overhangs = task.box.lower[axis_] < lower_ || task.box.upper[axis_] > upper_;
    if (task.halo ? task.box.extent(axis_) < upper_ - lower_ && !joins_ends_of(task, axis_)
                  : overhangs && !(task.has_inferred_box && spans_period(task) && is_uniform_along(task, axis_))) {
      refuse(task.label + " tells its two ends apart");
    }
    for (const FieldAccess& access : task.accesses) {
      const FieldPlan& field = plan_.fields[access.field];
      const std::optional<int> dimension = dimension_along(field.field, axis_);
      if (!access.offset || !dimension) continue;
      const auto is_loose = [&](const FieldAccess& other) { return other.field == access.field && !other.offset; };
      const Box cells = meant_cells(plan_, task, access);
      const bool in_ghosts =
          passes_face(cells, field.interior, 2 * *dimension) || passes_face(cells, field.interior, 2 * *dimension + 1);
      if (field.interior.lower[*dimension] != lower_ || field.interior.upper[*dimension] != upper_ ||
          std::ranges::any_of(task.accesses, is_loose) || (in_ghosts && !field.wraps(*dimension))) {
        refuse(quote(field.field.name()) + " does not have the same period there");
      }
    }
  }

  template <class Visit>
  void for_each_offset(const KernelTask& task, const Visit& visit) const {
    for (const FieldAccess& access : task.accesses) {
      const std::optional<int> dimension = dimension_along(plan_.fields[access.field].field, axis_);
      if (access.offset && dimension) visit(access, *dimension, (*access.offset)[*dimension]);
    }
  }

  void widen(const KernelTask& task, std::vector<TilePart>& parts) {
    if (joins_ends_of(task, axis_)) {
      // What the boundary would have filled is computed, so that it is there after the pass too.
      if (task.role == Role::exchange) raise_to(needs_[task.halo->field], {task.halo->width, task.halo->width});
      parts.clear();
      return;
    }
    Overhang extra{};
    if (!task.halo) raise_to(extra, {lower_ - task.box.lower[axis_], task.box.upper[axis_] - upper_});
    for_each_offset(task, [&](const FieldAccess& access, int /*dimension*/, std::int64_t offset) {
      if (access.writes()) raise_to(extra, {needs_[access.field][0] + offset, needs_[access.field][1] - offset});
    });
    for_each_offset(task, [&](const FieldAccess& access, int dimension, std::int64_t offset) {
      const Overhang touched{extra[0] - offset, extra[1] + offset};
      if (!access.writes()) raise_to(needs_[access.field], touched);
      deepen(access.field, dimension, std::ranges::max(touched));
    });
    std::vector<TilePart> widened;
    for (const TilePart& part : parts) add_parts(task, part, extra, widened);
    parts = std::move(widened);
  }

  void deepen(int number, int dimension, std::int64_t depth) {
    const FieldPlan& field = plan_.fields[number];
    if (depth <= 0) return;
    if (!field.has_inferred_bounds() && !field.wraps(dimension) && (field.given || field.ghost[dimension] > 0)) {
      refuse(concat(quote(field.field.name()), " has no periodic boundary there, so its halo is not Weft's to fill"));
    } else if (field.given && depth > field.ghost[dimension]) {
      refuse(concat("the array given for ", quote(field.field.name()), " has no room for a deep halo"));
    } else if (depth > upper_ - lower_) {
      refuse("it is shorter than the halo would be");
    }
    std::int64_t& known = halos_.depths[field.alias_set][dimension];
    known = std::max(known, depth);
  }

  void add_parts(const KernelTask& task, const TilePart& part, const Overhang& extra,
                 std::vector<TilePart>& parts) const {
    const Box widest = with_range(part.box, axis_, lower_ - extra[0], upper_ + extra[1]);
    const Box own = task.halo ? with_range(part.box, axis_, lower_, upper_) : part.box;
    if ((task.halo || spans_period(task)) && is_uniform_along(task, axis_)) {
      parts.push_back({widest, part.image});
      return;
    }
    for (const std::int64_t periods : {-1, 0, 1}) {
      const Index shift = on_axis(own.rank(), axis_, periods * (upper_ - lower_));
      TilePart image{intersection(moved(own, shift), widest), part.image};
      image.image[axis_] = shift[axis_];
      if (!image.box.empty()) parts.push_back(image);
    }
  }

  const Plan& plan_;
  int axis_;
  std::int64_t lower_;
  std::int64_t upper_;
  TiledTask& tiled_;
  DeepHalos& halos_;
  std::vector<Overhang> needs_;  // by field
};

/// Whether boundaries fill all the ghosts that the field has.
bool has_no_fixed_ghosts(const FieldPlan& field) {
  for (int face = 0; face < 2 * field.rank(); ++face) {
    const auto is_open = [&](const auto& faces) { return !faces[face].is_filled(); };
    if (field.ghost[face / 2] > 0 && std::ranges::any_of(field.faces, is_open)) return false;
  }
  return true;
}

}  // namespace

DeepHalos lay_out_pass(const Plan& plan, const std::vector<int>& axes, int steps, TiledTask& tiled) {
  std::vector<std::vector<TilePart>> whole(tiled.body.size());
  for (std::size_t position = 0; position < whole.size(); ++position) {
    const auto* kernel = tiled.body[position].as<KernelTask>();
    if (kernel != nullptr && !kernel->box.empty())
      whole[position].push_back({kernel->box, Index::filled(kernel->box.rank(), 0)});
  }
  tiled.parts.assign(steps, whole);
  tiled.opening.clear();

  DeepHalos halos;
  std::vector<Index> filled;  // so far by the opening, whose later axes take the edges along
  filled.reserve(plan.fields.size());
  for (const FieldPlan& field : plan.fields) filled.push_back(field.ghost);
  halos.depths = filled;
  const std::vector<bool> overwritten = overwritten_first(plan, tiled.body);
  std::vector<int> rings;
  for (const int axis : axes) {
    const auto exchange = std::ranges::find_if(tiled.body, [&](const Task& task) {
      return task.as<KernelTask>() != nullptr && joins_ends_of(*task.as<KernelTask>(), axis);
    });
    if (exchange == tiled.body.end()) continue;
    rings.push_back(axis);
    const KernelTask& model = *exchange->as<KernelTask>();
    const std::vector<Overhang> needs = AxisHalo(plan, axis, model, tiled, halos).run();
    for (int number = 0; number < std::ssize(needs) && halos.obstacle.empty(); ++number) {
      const FieldPlan& field = plan.fields[number];
      const std::int64_t width = std::ranges::max(needs[number]);
      if (width == 0 || (overwritten[number] && (field.has_inferred_bounds() || has_no_fixed_ghosts(field)))) continue;
      if (field.has_inferred_bounds())
        halos.obstacle = concat("axis ", axis, " is periodic, but ", quote(field.field.name()),
                                " is not written whole in each step");
      const int dimension = *dimension_along(field.field, axis);
      std::vector<int> components(field.components());
      std::iota(components.begin(), components.end(), 0);
      filled[number][dimension] = 0;
      const std::size_t first = tiled.opening.size();
      append_exchange_tasks(plan,
                            {number, dimension, {components, components}, width, grown(field.interior, filled[number])},
                            model.function.config(), tiled.opening);
      for (Task& task : std::span(tiled.opening).subspan(first)) find_accesses(plan, *task.as<KernelTask>());
      filled[number][dimension] = std::max(width, field.ghost[dimension]);
      std::int64_t& depth = halos.depths[field.alias_set][dimension];
      depth = std::max(depth, width);
    }
  }
  for_each_task<KernelTask>(tiled.body, [&](const KernelTask& task) {
    if (const std::optional<int> field = halos.obstacle.empty() ? race_across_seams(plan, task, rings) : std::nullopt) {
      halos.obstacle = concat(task.label, " updates ", quote(plan.fields[*field].field.name()),
                              " in place, in cells that are neighbours across a periodic boundary");
    }
  });
  for (std::size_t number = 0; number < halos.depths.size(); ++number)
    halos.depths[number] = halos.depths[plan.fields[number].alias_set];
  return halos;
}

}  // namespace weft::detail
