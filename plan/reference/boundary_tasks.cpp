#include "weft/plan/reference/boundary_tasks.hpp"

#include <algorithm>
#include <set>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/reference/boundary_rules.hpp"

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
  RuleLowering(const Plan& plan, const FillGhosts& fill, const CreateKernelConfig& config, const TagSet& tags)
      : plan_(plan),
        fill_(fill),
        config_(ghost_kernel_config(config, "boundary")),
        tags_(tags),
        number_(plan.number_of(fill.target.field())),
        field_(plan.fields[number_]) {}

  void append_axis(int axis, const std::vector<int>& faces, Block& block) const {
    const std::int64_t width = field_.ghost[axis];
    const std::int64_t extent = field_.interior.extent(axis);
    constexpr std::int64_t most_layers = 4096;
    constexpr std::int64_t most_layers_in_turns = 256;
    const bool takes_turns = mirrored_depth(fill_.rule, width) >= extent;
    check_width(field_, axis, width, takes_turns ? most_layers_in_turns : most_layers);
    if (!takes_turns) {
      for (const int face : faces) append_layers(face, 0, width, block);
      return;
    }
    // The outer layers mirror the ghosts of the opposite face, so the faces take turns.
    if (faces.size() < 2 || mirrored_depth(fill_.rule, 1) >= extent) {
      fail("field ", quote(field_.field.name()), " has ", width, " ghost layers on axis ", axis, " but only ", extent,
           " cells to mirror; fill both faces in one statement, or use more cells");
    }
    for (std::int64_t layer = 0; layer <= width; ++layer) {
      for (const int face : faces) append_layers(face, layer, layer, block);
    }
  }

 private:
  /// Layer 0 is the outermost interior cell.
  void append_layers(int face, std::int64_t first, std::int64_t last, Block& block) const {
    const int axis = face / 2;
    const std::int64_t edge = face % 2 == 0 ? field_.interior.lower[axis] : field_.interior.upper[axis] - 1;
    std::vector<Assignment> stores = boundary_stores(field_, fill_, face, first, last);
    if (stores.empty()) return;
    for (const Tag& tag : tags_) stores = {group_of(Ordering::simultaneous, std::move(stores)).tagged(tag)};

    Halo halo{.field = number_, .axis = axis, .width = last};
    halo.components[face % 2] = numbers_of(fill_.target);
    KernelTask task = ghost_task(plan_, std::move(stores), config_, Role::boundary, halo,
                                 with_range(field_.interior, axis, edge, edge + 1),
                                 concat("the boundary of ", quote(field_.field.name()), " on ", describe_face(face)));
    const bool reads_along_face = check_own_reads(task.function, face);
    // Edges and corners that nobody reads must not make the rule's other fields need ghosts.
    const bool covers_corners = !reads_along_face && (field_.corners_read || task.function.body().fields.size() == 1);
    const Box across = covers_corners ? grown(field_.interior, field_.ghost) : field_.interior;
    task.halo->across = with_range(across, axis, field_.interior.lower[axis], field_.interior.upper[axis]);
    task.box = along_kernel(with_range(across, axis, edge, edge + 1), field_.field, task.box.rank());
    const CreateKernelConfig config = task.function.config();
    block.push_back({std::move(task)});
    if (covers_corners || first > 0 || boundary_stores(field_, fill_, face, 0, 0).empty()) return;
    // The rule has set the outermost nodes, so their periodic ghosts follow.
    for (int other = 0; other < field_.rank(); ++other) {
      if (other == axis || !field_.wraps(other)) continue;
      Halo ring = periodic_halo(plan_, fill_.target, other);
      ring.across = with_range(ring.across, axis, edge, edge + 1);
      append_exchange_tasks(plan_, ring, config, block);
    }
  }

  /// Throws if a rule of the user's reads what it may be writing. Returns whether it reads along the face.
  [[nodiscard]] bool check_own_reads(const KernelFunction& function, int face) const {
    const int axis = face / 2;
    const bool is_custom = std::holds_alternative<CustomBoundary>(fill_.rule);
    const std::vector<Footprint> footprints = function.footprints();
    bool along_face = false;
    for (const CellAccess& element : std::ranges::find(footprints, field_.field, &Footprint::field)->reads) {
      const std::int64_t depth = element.offset ? (*element.offset)[axis] * (face % 2 == 0 ? 1 : -1) : -1;
      if (depth < 0 || (is_custom && depth >= field_.interior.extent(axis))) {
        fail("the boundary of ", quote(field_.field.name()), " on ", describe_face(face), " reads it at ", element,
             ", but may read it only at fixed offsets that stay in the interior across that face");
      }
      along_face = along_face || *element.offset != on_axis(field_.rank(), axis, (*element.offset)[axis]);
    }
    if (along_face && field_.corners_read) {
      fail("the boundary of ", quote(field_.field.name()), " on ", describe_face(face),
           " reads it along the face, so it ",
           "cannot fill the corners that the Program reads; fill this face with a stage that has a '.box'");
    }
    return along_face;
  }

  const Plan& plan_;
  const FillGhosts& fill_;
  CreateKernelConfig config_;
  const TagSet& tags_;
  int number_;
  const FieldPlan& field_;
};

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

void append_boundary_tasks(const Plan& plan, const FillGhosts& fill, const CreateKernelConfig& config,
                           const TagSet& tags, Block& block) {
  const FieldPlan& field = plan.fields[plan.number_of(fill.target.field())];
  if (field.interior.empty()) return;
  for (int axis = 0; axis < field.rank(); ++axis) {
    std::vector<int> faces = faces_of(fill);
    std::erase_if(faces, [&](int face) { return face / 2 != axis; });
    if (faces.empty()) continue;
    if (std::holds_alternative<Periodic>(fill.rule)) {
      append_exchange_tasks(plan, periodic_halo(plan, fill.target, axis), config, block);
    } else {
      RuleLowering(plan, fill, config, tags).append_axis(axis, faces, block);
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
