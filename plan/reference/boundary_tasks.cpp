#include "weft/plan/reference/boundary_tasks.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/field_tags.hpp"
#include "weft/plan/reference/boundary_rules.hpp"
#include "weft/plan/reference/corners.hpp"

namespace weft::detail {
namespace {

/// `box` lies along the field's own axes.
KernelTask ghost_task(const Plan& plan, std::vector<Assignment> stores, const CreateKernelConfig& config, Role role,
                      const Halo& halo, const Box& box, std::string label) {
  const KernelFunction function({group_of(Ordering::simultaneous, std::move(stores))}, config);
  KernelTask task{.function = function, .label = std::move(label), .role = role, .halo = halo};
  task.box = along_kernel(box, plan.fields[halo.field].field, function.body().rank);
  return task;
}

std::vector<int> numbers_of(const FieldPart& part) {
  std::vector<int> numbers;
  for (const Index& component : components_of(part)) numbers.push_back(component_number(part.field(), component));
  return numbers;
}

/// Of a field with many components, such as the populations of lattice Boltzmann, few are read through each face.
Halo periodic_halo(const Plan& plan, const FieldPart& part, int axis) {
  const int number = plan.number_of(part.field());
  const FieldPlan& field = plan.fields[number];
  Halo halo{.field = number, .axis = axis, .width = field.ghost[axis]};
  halo.across =
      with_range(grown(field.interior, field.ghost), axis, field.interior.lower[axis], field.interior.upper[axis]);
  for (const int side : {0, 1}) {
    std::ranges::copy_if(numbers_of(part), std::back_inserter(halo.components[side]), [&](int component) {
      return field.exposed || field.components() == 1 || field.faces[component][2 * axis + side].read;
    });
  }
  return halo;
}

/// Ghosts that are wider than the interior take a kernel for each turn, and a rule takes a store for each layer.
void check_width(const FieldPlan& field, int axis, std::int64_t width, std::int64_t most) {
  if (width <= most) return;
  fail("field ", quote(field.field.name()), " needs ", width, " ghost layers on axis ", axis, ", which has ",
       field.interior.extent(axis), " cells, but its boundary fills at most ", most, "; use smaller offsets");
}

class RuleLowering {
 public:
  RuleLowering(const Plan& plan, const GhostFill& fill)
      : plan_(plan),
        fill_(fill.statement),
        config_(ghost_kernel_config(fill.config, "boundary")),
        tags_(fill.tags),
        number_(plan.number_of(fill_.target.field())),
        field_(plan.fields[number_]) {}

  /// Outer layers may mirror the ghosts of the opposite face, so the two take turns. `partner` has filled that face
  /// just before, as far as it could.
  void append_face(int face, const RuleLowering* partner, Block& block) const {
    const std::int64_t width = field_.ghost[face / 2];
    const std::int64_t own = inner_layers(face / 2);
    append_layers(face, 0, own, block);
    const auto has_opposite_rule = [&](int component) { return field_.faces[component][face ^ 1].ruled; };
    if (partner == nullptr && std::ranges::any_of(numbers_of(fill_.target), has_opposite_rule)) return;
    const std::int64_t theirs = partner != nullptr ? partner->settled_layers(face / 2) : width;
    for (std::int64_t layer = std::min(own, theirs) + 1; layer <= width; ++layer) {
      if (partner != nullptr && layer > theirs) partner->append_layers(face ^ 1, layer, layer, block);
      if (layer > own) append_layers(face, layer, layer, block);
    }
  }

  /// For an anti-periodic axis, whose ghosts the exchange has just filled.
  void append_signs(const Halo& exchanged, Block& block) const {
    const std::vector<Index> all = components_of(field_.field);
    for (const int side : {0, 1}) {
      std::vector<Index> components;
      for (const int component : exchanged.components[side]) components.push_back(all[component]);
      const int face = 2 * exchanged.axis + side;
      check_width(field_, exchanged.axis, exchanged.width, most_layers);
      if (std::optional<KernelTask> task = task_for(components, face, 1, exchanged.width)) {
        cover_corners(*task, field_);
        block.push_back({std::move(*task)});
      }
    }
  }

 private:
  static constexpr std::int64_t most_layers = 4096;

  /// The layers that need nothing but the interior.
  [[nodiscard]] std::int64_t inner_layers(int axis) const {
    constexpr std::int64_t most_layers_in_turns = 256;
    const std::int64_t width = field_.ghost[axis];
    const std::int64_t extent = field_.interior.extent(axis);
    const std::int64_t beyond = std::max<std::int64_t>(mirrored_depth(fill_.rule, width) - extent + 1, 0);
    check_width(field_, axis, width, beyond > 0 ? most_layers_in_turns : most_layers);
    if (beyond > 0 && beyond >= width) {
      fail("field ", quote(field_.field.name()), " has ", width, " ghost layers on axis ", axis, " but only ", extent,
           " cells to mirror; use more cells");
    }
    // The opposite rule may have yet to set its node.
    return width - beyond - (beyond > 0 && wall_of(fill_.rule) == Wall::OnCell ? 1 : 0);
  }

  /// Those of them that the opposite rule cannot outdate by setting its node.
  [[nodiscard]] std::int64_t settled_layers(int axis) const {
    const std::int64_t inner = inner_layers(axis);
    return wall_of(fill_.rule) == Wall::OnCell
               ? std::min(inner, std::max<std::int64_t>(field_.interior.extent(axis) - 2, 0))
               : inner;
  }

  /// Layer 0 is the outermost interior cell. The task leaves out the corners.
  [[nodiscard]] std::optional<KernelTask> task_for(const std::vector<Index>& components, int face, std::int64_t first,
                                                   std::int64_t last) const {
    std::vector<Assignment> stores = boundary_stores(plan_.grid, field_, fill_.rule, components, face, first, last);
    if (stores.empty()) return std::nullopt;
    for (const Tag& tag : tags_) stores = {group_of(Ordering::simultaneous, std::move(stores)).tagged(tag)};
    const int axis = face / 2;
    const std::int64_t edge = face % 2 == 0 ? field_.interior.lower[axis] : field_.interior.upper[axis] - 1;
    Halo halo{.field = number_, .axis = axis, .width = last, .across = field_.interior};
    for (const Index& component : components)
      halo.components[face % 2].push_back(component_number(field_.field, component));
    return ghost_task(plan_, std::move(stores), config_, Role::boundary, halo,
                      with_range(field_.interior, axis, edge, edge + 1),
                      concat("the boundary of ", quote(field_.field.name()), " on ", describe_face(face)));
  }

  void append_layers(int face, std::int64_t first, std::int64_t last, Block& block) const {
    const std::vector<Index> components = components_of(fill_.target);
    std::optional<KernelTask> task = task_for(components, face, first, last);
    if (!task) return;
    const bool sets_nodes =
        first == 0 && !boundary_stores(plan_.grid, field_, fill_.rule, components, face, 0, 0).empty();
    // Edges and corners that nobody reads must not make the rule need ghosts.
    const bool covers_corners = (field_.corners_read && !has_tag(field_.field, as_written)) || reads_only_across(*task);
    if (covers_corners) cover_corners(*task, field_);
    const Box nodes = along_field(task->box, field_.field);
    block.push_back({std::move(*task)});
    if (covers_corners || !sets_nodes) return;
    // The rule has set the outermost nodes, so their periodic ghosts follow.
    const int axis = face / 2;
    for (int other = 0; other < field_.rank(); ++other) {
      if (other == axis || !field_.wraps(other)) continue;
      Halo ring = periodic_halo(plan_, fill_.target, other);
      ring.across = with_range(ring.across, axis, nodes.lower[axis], nodes.upper[axis]);
      append_exchange_tasks(plan_, ring, config_, block);
    }
  }

  const Plan& plan_;
  const FillGhosts& fill_;
  CreateKernelConfig config_;
  const TagSet& tags_;
  int number_;
  const FieldPlan& field_;
};

/// The latest of the fills that give the face of this part its ghosts.
const GhostFill* latest_on_face(std::span<const GhostFill> fills, const FieldPart& part, int face) {
  for (const GhostFill& fill : std::views::reverse(fills)) {
    const FieldPart& theirs = fill.statement.target;
    if (theirs.field() == part.field() && theirs.picked() == part.picked() &&
        std::ranges::count(faces_of(fill.statement), face) > 0)
      return joins_ends(fill.statement.rule) ? nullptr : &fill;
  }
  return nullptr;
}

}  // namespace

std::string describe_face(int face) {
  return concat(face % 2 == 0 ? "the lower" : "the upper", " face of axis ", face / 2);
}

std::vector<int> faces_of(const FillGhosts& fill) {
  std::set<int> faces;
  for (int face = 0; fill.faces.empty() && face < 2 * fill.target.field().rank(); ++face) faces.insert(face);
  for (const Face& face : fill.faces) {
    if (face.side != Side::Upper) faces.insert(2 * face.axis);
    if (face.side != Side::Lower) faces.insert(2 * face.axis + 1);
  }
  return {faces.begin(), faces.end()};
}

CreateKernelConfig ghost_kernel_config(const CreateKernelConfig& config, std::string name) {
  CreateKernelConfig result = config;
  result.function_name = std::move(name);
  result.iteration_slice.clear();
  result.index_field.reset();
  result.sweep.reset();
  result.assume_independent = true;  // it reads on one side of a face and writes on the other
  return result;
}

void append_boundary_tasks(const Plan& plan, std::span<const GhostFill> fills, Block& block) {
  const GhostFill& fill = fills.back();
  const auto& [target, rule, named_faces] = fill.statement;
  if (plan.fields[plan.number_of(target.field())].interior.empty()) return;
  const RuleLowering lowering(plan, fill);
  const std::vector<int> faces = faces_of(fill.statement);
  for (const int face : faces) {
    if (!joins_ends(rule)) {
      const bool is_first_of_two = face % 2 == 0 && std::ranges::count(faces, face + 1) > 0;
      std::optional<RuleLowering> partner;
      if (const GhostFill* earlier = is_first_of_two ? nullptr : latest_on_face(fills, target, face ^ 1))
        partner.emplace(plan, *earlier);
      lowering.append_face(face, partner ? &*partner : nullptr, block);
    } else if (face % 2 == 0) {
      const Halo halo = periodic_halo(plan, target, face / 2);
      append_exchange_tasks(plan, halo, fill.config, block);
      if (std::holds_alternative<AntiPeriodic>(rule)) lowering.append_signs(halo, block);
    }
  }
}

void append_exchange_tasks(const Plan& plan, const Halo& halo, const CreateKernelConfig& config, Block& block) {
  if (halo.components[0].empty() && halo.components[1].empty()) return;
  const FieldPlan& field = plan.fields[halo.field];
  const std::vector<Index> components = components_of(field.field);
  const std::int64_t period = field.interior.extent(halo.axis);
  constexpr std::int64_t most_periods = 256;
  check_width(field, halo.axis, halo.width, most_periods * period);
  const auto copy = [&](std::int64_t to, std::int64_t from, int component) {
    const auto element = [&](std::int64_t offset) {
      return element_of(field.field, on_axis(field.rank(), halo.axis, offset), components[component]);
    };
    return store_into(element(to), element(from));
  };
  // Ghosts that are wider than the interior take one period at a time.
  for (std::int64_t done = 0; done < halo.width; done += period) {
    const std::int64_t layers = std::min(period, halo.width - done);
    std::vector<Assignment> stores;
    for (const int component : halo.components[0]) stores.push_back(copy(-done - layers, period - layers, component));
    for (const int component : halo.components[1]) stores.push_back(copy(period + done, 0, component));
    const std::int64_t lower = field.interior.lower[halo.axis];
    block.push_back(
        {ghost_task(plan, std::move(stores), ghost_kernel_config(config, "periodic"), Role::exchange, halo,
                    with_range(halo.across, halo.axis, lower, lower + layers),
                    concat("the periodic boundary of ", quote(field.field.name()), " on axis ", halo.axis))});
  }
}

KernelTask reverse_exchange_task(const Plan& plan, int field, int face, const Box& ghosts,
                                 const std::vector<int>& components, const CreateKernelConfig& config) {
  const FieldPlan& entry = plan.fields[field];
  const int axis = face / 2;
  const std::int64_t period = entry.interior.extent(axis);
  const Index to_ghosts = on_axis(entry.rank(), axis, face % 2 == 0 ? -period : period);
  const Index to_owners = on_axis(entry.rank(), axis, -to_ghosts[axis]);
  const std::vector<Index> all = components_of(entry.field);
  std::vector<Assignment> stores;
  stores.reserve(components.size());
  for (const int component : components) {
    stores.push_back(
        store_into(element_of(entry.field, {}, all[component]), element_of(entry.field, to_ghosts, all[component])));
  }
  Halo halo{.field = field, .axis = axis, .width = ghosts.extent(axis)};
  halo.components[face % 2] = components;
  halo.across = with_range(ghosts, axis, entry.interior.lower[axis], entry.interior.upper[axis]);
  KernelTask task = ghost_task(plan, std::move(stores), ghost_kernel_config(config, "reverse_exchange"),
                               Role::reverse_exchange, halo, moved(ghosts, to_owners),
                               concat("the stores into ", quote(entry.field.name()), " beyond ", describe_face(face)));
  find_accesses(plan, task);
  return task;
}

}  // namespace weft::detail
