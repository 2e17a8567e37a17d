#include "weft/sim/io/saved_ghosts.hpp"

#include <zlib.h>

#include <algorithm>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/plan/ghosts/standing_boundaries.hpp"

namespace weft::detail {
namespace {

/// A kind's number in files is its position here. A whole face has one of the first four.
constexpr std::array saved_kinds{Ghosts::undefined, Ghosts::fixed,  Ghosts::fresh,
                                 Ghosts::stale,     Ghosts::stored, Ghosts::given};
constexpr std::int64_t kinds_of_faces = 4;

std::int64_t number_in_file(Ghosts kind) { return std::ranges::find(saved_kinds, kind) - saved_kinds.begin(); }

std::int64_t checksum_of_boundaries(const Plan& plan, int field) {
  std::string text;
  for_each_task<KernelTask>(plan.reference, [&](const KernelTask& task) {
    if (task.boundary && plan.fields[task.halo->field].alias_set == plan.fields[field].alias_set)
      text += concat(task.label, task.function.body());
  });
  return static_cast<std::int64_t>(crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
}

struct SavedZone {
  std::int64_t component;
  std::int64_t kind;
  Box cells{};
};

/// Later ones go over earlier ones.
std::vector<SavedZone> zones_in(const SavedField& saved) {
  const int rank = saved.interior.rank();
  std::vector<SavedZone> zones;
  for (auto next = saved.ghost_regions.begin(); next != saved.ghost_regions.end();) {
    SavedZone& zone = zones.emplace_back(SavedZone{next[0], next[1]});
    next += 2;
    for (Index* corner : {&zone.cells.lower, &zone.cells.upper}) {
      for (int axis = 0; axis < rank; ++axis) corner->push_back(*next++);
    }
  }
  if (!zones.empty()) return zones;
  // A corner is as bad as the worst of its faces.
  const FieldPlan field{.field = Field(saved.name, rank), .interior = saved.interior, .ghost = saved.ghost};
  for (std::int64_t k = 0; k < std::ssize(saved.ghost_states); ++k)
    zones.push_back({k / (2 * rank), saved.ghost_states[k], beyond_face(field, static_cast<int>(k % (2 * rank)))});
  std::ranges::stable_sort(zones, {}, [](const SavedZone& zone) { return saved_kinds[zone.kind]; });
  return zones;
}

}  // namespace

void describe_ghosts(const Plan& plan, int field, const FieldGhosts& ghosts, SavedField& saved) {
  const FieldPlan& entry = plan.fields[field];
  saved.boundaries = checksum_of_boundaries(plan, field);
  for (int component = 0; component < entry.components(); ++component) {
    for (int face = 0; face < 2 * entry.rank(); ++face) {
      const Box cells = on_face(entry, face);
      const Ghosts worst = ghosts.empty() || cells.empty() ? Ghosts::undefined : ghosts[component].worst_in(cells);
      saved.ghost_states.push_back(number_in_file(worst == Ghosts::stored  ? Ghosts::fixed
                                                  : worst == Ghosts::given ? Ghosts::stale
                                                                           : worst));
    }
  }
  for (int component = 0; component < std::ssize(ghosts); ++component) {
    for (const auto& [cells, kind] : ghosts[component].zones()) {
      std::vector<std::int64_t>& numbers = saved.ghost_regions;
      numbers.insert(numbers.end(), {component, number_in_file(kind)});
      numbers.insert(numbers.end(), cells.lower.begin(), cells.lower.end());
      numbers.insert(numbers.end(), cells.upper.begin(), cells.upper.end());
    }
  }
}

void check_saved_ghosts(const SavedField& saved) {
  if (std::ranges::any_of(saved.ghost_states, [](std::int64_t state) { return state < 0 || state >= kinds_of_faces; }))
    fail("it is damaged; field ", quote(saved.name), " has unknown 'ghost_states'");
  const auto is_wrong = [&](const SavedZone& zone) {
    return zone.component < 0 || zone.component >= saved.components.product() || zone.kind < 0 ||
           zone.kind >= std::ssize(saved_kinds) || !grown(saved.interior, saved.ghost).contains(zone.cells);
  };
  if (saved.ghost_regions.size() % (2 + 2 * saved.interior.rank()) != 0 ||
      std::ranges::any_of(zones_in(saved), is_wrong))
    fail("it is damaged; field ", quote(saved.name), " has unknown 'ghost_regions'");
}

FieldGhosts loaded_ghosts(const Plan& plan, int field, FieldGhosts before, const SavedField& saved) {
  const FieldPlan& entry = plan.fields[field];
  FieldGhosts ghosts = std::move(before);
  if (ghosts.empty()) return ghosts;
  make_stale(ghosts);
  const bool has_same_rules = saved.boundaries == checksum_of_boundaries(plan, field);
  // What a rule left, where this Program has none and where it has one. If the file does not tell whether the rule is
  // the same, it is believed only where the ghosts cannot be filled again.
  std::pair fresh(Ghosts::stale, Ghosts::given);
  if (has_same_rules || (!saved.boundaries && !entry.written)) fresh.first = Ghosts::fresh;
  if (has_same_rules || (!saved.boundaries && standing_boundaries(plan, {field}, StepEnd::finish).statements().empty()))
    fresh.second = Ghosts::fresh;
  for (const auto& [component, number, cells] : zones_in(saved)) {
    const Ghosts kind = saved_kinds[number];
    std::pair kinds(kind, kind);
    if (kind == Ghosts::fixed || kind == Ghosts::stored) kinds.second = Ghosts::given;
    if (kind == Ghosts::fresh) kinds = fresh;
    if (kind == Ghosts::given) kinds.first = Ghosts::stale;
    assign_by_rule(entry, static_cast<int>(component), cells, kinds.first, kinds.second, ghosts[component]);
  }
  return ghosts;
}

}  // namespace weft::detail
