#include "weft/plan/ghosts/ghost_tracker.hpp"

#include <algorithm>
#include <utility>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/ghosts/ghost_stores.hpp"
#include "weft/plan/reference/boundary_tasks.hpp"

namespace weft::detail {
namespace {

struct Tracked {
  GhostState ghosts;
  std::vector<std::set<int>> arrays;          ///< those that each field may be in, named as in WallReads
  std::map<int, std::set<int>> last_walls{};  ///< by field, the arrays from which its fixed ghosts were last read
  std::set<int> called{};                     ///< the arrays that a call may have written since they were so read

  friend bool operator==(const Tracked&, const Tracked&) = default;
};

void join_ghosts(GhostState& state, const GhostState& other) {
  for (std::size_t field = 0; field < state.size(); ++field) {
    for (std::size_t component = 0; component < state[field].size(); ++component)
      state[field][component].join(other[field][component]);
  }
}

void join_tracked(Tracked& state, const Tracked& other) {
  join_ghosts(state.ghosts, other.ghosts);
  for (std::size_t field = 0; field < state.arrays.size(); ++field)
    state.arrays[field].insert(other.arrays[field].begin(), other.arrays[field].end());
  for (const auto& [field, arrays] : other.last_walls) state.last_walls[field].insert(arrays.begin(), arrays.end());
  state.called.insert(other.called.begin(), other.called.end());
}

std::string refusal_of(const KernelTask& task, const FieldPlan& field, int component, const GhostMap& map,
                       const Box& read) {
  // A face is named before its corners, since those may go wrong only because it did.
  Box cells = read;
  for (int face = 2 * field.rank(); face-- > 0;) {
    if (const Box part = intersection(read, on_face(field, face)); !is_readable(map.worst_in(part))) cells = part;
  }
  const Ghosts kind = map.worst_in(cells);
  for (const GhostMap::Zone& zone : map.zones()) {
    if (zone.kind == kind && intersects(zone.cells, cells)) cells = intersection(zone.cells, cells);
  }
  std::string faces;
  bool is_corner = false;
  for (int face = 0; face < 2 * field.rank(); ++face) {
    if (!passes_face(cells, field.interior, face)) continue;
    is_corner = !faces.empty();
    faces += (faces.empty() ? "" : " and ") + describe_face(face);
  }
  const std::string& name = field.field.name();
  const std::string start =
      concat(task.label, " reads ", is_corner ? "the corners of " : "", "the ghosts of ", quote(name),
             field.components() > 1 ? concat(", component ", component, ",") : "", " beyond ", faces, ", which are ");
  if (kind == Ghosts::stale) {
    return concat(start, "stale in ", cells,
                  ": the field or its boundaries have changed since they were filled; put a fill_ghosts in between");
  }
  if (kind == Ghosts::given) {
    return concat(start, "stale in ", cells, ": they hold given values, and not those of the Program's boundary; put ",
                  "a fill_ghosts before it, or run one with 'apply'");
  }
  if (field.is_temporary()) return concat(start, "undefined in ", cells, "; put a fill_ghosts before it");
  return concat(start, "undefined in ", cells, "; put a fill_ghosts before it, or give them fixed values with fill(",
                name, ", value, Region::Ghosts)",
                field.rotated ? ", and likewise for each field that it trades arrays with" : "");
}

/// The interior, grown on each side of these axes by the layers that can be read.
Box readable_box(const FieldPlan& field, const FieldGhosts& ghosts, std::bitset<limits::axes> axes) {
  Box box = field.interior;
  for (int face = 0; face < 2 * field.rank(); ++face) {
    const int axis = face / 2;
    for (std::int64_t layer = 0; axes[axis] && layer < field.ghost[axis] && !ghosts.empty(); ++layer) {
      Box wider = box;
      face % 2 == 0 ? --wider.lower[axis] : ++wider.upper[axis];
      if (!std::ranges::all_of(ghosts, [&](const GhostMap& map) { return is_readable(map.worst_in(wider)); })) break;
      box = wider;
    }
  }
  return box;
}

/// Where the Program itself has replaced the user's value in one array, the others cannot be expected to agree.
void leave_out_stored_walls(const Plan& plan, const GhostState& start, GhostForecast& forecast) {
  for (auto& [number, reads] : forecast.walls) {
    for (std::size_t member = 0; member < start.size(); ++member) {
      if (plan.fields[member].alias_set != plan.fields[number].alias_set) continue;
      for (auto& [component, boxes] : reads.cells) {
        for (const auto& [cells, kind] : start[member][component].zones()) {
          if (kind == Ghosts::stored) boxes.remove(cells);
        }
      }
    }
  }
}

class GhostWalk {
 public:
  GhostWalk(const Plan& plan, GhostForecast& forecast)
      : plan_(plan), forecast_(forecast), effects_(effects_of_all(plan, plan.reference)) {
    for_each_task<RotateTask>(plan.reference,
                              [&](const RotateTask& task) { swapped_.insert(task.fields.begin(), task.fields.end()); });
  }

  /// Follows the block that many times. There are few states, so they soon repeat.
  void repeat(const Block& block, std::int64_t count, Tracked& state) {
    std::vector<Tracked> seen;
    for (std::int64_t done = 0; done < count; ++done) {
      if (const std::int64_t first = std::ranges::find(seen, state) - seen.begin(); first < done) {
        state = seen[first + (count - first) % (done - first)];
        return;
      }
      if (done + 1 < count) seen.push_back(state);
      follow(block, state);
    }
  }

 private:
  void follow(const Block& block, Tracked& state) {
    for (std::size_t field = 0; &block == &plan_.reference && field < state.ghosts.size(); ++field) {
      if (plan_.fields[field].is_transient() && !state.ghosts[field].empty())
        state.ghosts[field] = undefined_ghosts(plan_.fields[field]);
    }
    for (const Task& task : block) std::visit([&](const auto& action) { this->follow(action, state); }, task.action);
  }

  void follow(const KernelTask& task, Tracked& state) {
    if (task.box.empty() || task.role == Role::reverse_exchange) return;  // its stage stands for it
    for (const FieldAccess& access : task.has_inferred_box ? task.needed_reads : task.accesses) {
      if (!access.writes() && !state.ghosts[access.field].empty()) check_read(task, access, state);
    }
    for (const IndexWindow& window : task.windows) {
      const Box box = readable_box(plan_.fields[window.field], state.ghosts[window.field], window.axes);
      for (int component = 0; component < std::ssize(state.ghosts[window.field]); ++component)
        note_walls(window.field, component, box, state);
      Box& known = forecast_.windows.try_emplace(&window, box).first->second;
      known = intersection(known, box);
    }
    if (has_users_list(plan_, task) && !effects_.writes.contains(task.function.config().index_field->identity()))
      close_rows(task, state.ghosts);
    follow_stores(plan_, task, state.ghosts);
  }

  /// Among ranks, a kernel that stores across a periodic boundary reads the owners too.
  [[nodiscard]] Box without_rings(const KernelTask& task, int number, int component, Box cells) const {
    const FieldPlan& field = plan_.fields[number];
    for (int axis = 0; axis < field.rank() && std::ranges::count(task.rings, number) > 0; ++axis) {
      if (field.faces[component][2 * axis].wraps())
        cells = with_range(cells, axis, field.interior.lower[axis], field.interior.upper[axis]);
    }
    return cells;
  }

  void check_read(const KernelTask& task, const FieldAccess& read, Tracked& state) {
    const FieldPlan& field = plan_.fields[read.field];
    const Box meant = meant_cells(plan_, task, read);
    if (field.interior.contains(meant)) return;
    const std::set<int>& arrays = state.arrays[read.field];
    for (int component = read.first_component; component < read.end_component; ++component) {
      const GhostMap& map = state.ghosts[read.field][component];
      const Box cells = without_rings(task, read.field, component, meant);
      const Ghosts worst = map.worst_in(cells);
      if (worst > Ghosts::given) fail(refusal_of(task, field, component, map, cells));
      // A `fill` that takes one field's ghosts from another's means the user's own values.
      const bool needs_rule = worst == Ghosts::given && !(plan_.is_applied && read.offset && is_zero(*read.offset));
      for (const int array : needs_rule ? arrays : std::set<int>{}) {
        if (!forecast_.given_reads.contains(array))
          forecast_.given_reads[array] = refusal_of(task, field, component, map, cells);
      }
      note_walls(read.field, component, cells, state);
    }
  }

  void note_walls(int field, int component, const Box& cells, Tracked& state) {
    const std::set<int>& arrays = state.arrays[field];
    for (const GhostMap::Zone& zone : state.ghosts[field][component].zones()) {
      if (!swapped_.contains(field) || zone.kind != Ghosts::fixed || !intersects(zone.cells, cells)) continue;
      WallReads& walls = forecast_.walls[field];
      walls.arrays.insert(arrays.begin(), arrays.end());
      walls.cells[component].add(intersection(zone.cells, cells));
      const std::set<int> last = std::exchange(state.last_walls[field], arrays);
      for (const int array : arrays) {
        const bool is_renewed = state.called.erase(array) > 0;
        walls.in_turn = walls.in_turn || (!last.empty() && last != std::set{array} && !is_renewed);
      }
    }
  }

  /// The task's accesses are those of rows in its box, but a list may name ghosts too.
  void close_rows(const KernelTask& task, const GhostState& ghosts) {
    const Box anywhere = grown(task.box, Index::filled(task.box.rank(), limits::coordinate));
    auto& closed = forecast_.closed_rows[&task];
    for (const FieldAccess& access : task.accesses) {
      const FieldPlan& field = plan_.fields[access.field];
      if (!access.offset) continue;
      const auto close = [&](const Box& cells) { closed[access.field].add(preimage(access.map, anywhere, cells)); };
      std::ranges::for_each(without({along_field(anywhere, field.field)}, grown(field.interior, field.ghost)), close);
      if (access.writes() || ghosts[access.field].empty() || std::ranges::count(task.rings, access.field) > 0) continue;
      for (int component = access.first_component; component < access.end_component; ++component) {
        for (const GhostMap::Zone& zone : ghosts[access.field][component].zones()) {
          if (!is_readable(zone.kind)) close(zone.cells);
        }
      }
    }
  }

  static void follow(const RotateTask& rotate, Tracked& state) {
    rotate_entries(rotate, state.ghosts);
    rotate_entries(rotate, state.arrays);
  }

  void follow(const CallTask& call, Tracked& state) {
    join_ghosts(forecast_.at_calls.try_emplace(call.number, state.ghosts).first->second, state.ghosts);
    for (const int field : call.writes) {
      make_stale(state.ghosts[field]);
      state.called.insert(state.arrays[field].begin(), state.arrays[field].end());
    }
  }

  /// A loop is followed once from each state, so nested loops do not multiply their visits.
  void follow(const LoopTask& loop, Tracked& state) {
    for (const auto& [start, end] : followed_[&loop]) {
      if (start != state) continue;
      state = end;
      return;
    }
    const Tracked start = state;
    repeat(loop.body, loop.until ? 1 : loop.count, state);
    for (Tracked before; loop.until && before != state && loop.count > 1;) {
      before = state;
      follow(loop.body, state);
      join_tracked(state, before);
    }
    followed_[&loop].emplace_back(start, state);
  }

  void follow(const BranchTask& branch, Tracked& state) {
    Tracked otherwise = state;
    follow(branch.then, state);
    follow(branch.otherwise, otherwise);
    join_tracked(state, otherwise);
  }

  void follow(const auto& /*other*/, Tracked& /*state*/) {}

  const Plan& plan_;
  GhostForecast& forecast_;
  Effects effects_;
  std::set<int> swapped_;
  std::map<const LoopTask*, std::vector<std::pair<Tracked, Tracked>>> followed_;
};

}  // namespace

std::shared_ptr<const GhostForecast> GhostTracker::forecast(const GhostState& start, std::int64_t steps) {
  for (const Known& known : known_) {
    if (known.steps == steps && known.start == start) return known.forecast;
  }
  Tracked state{start, std::vector<std::set<int>>(start.size())};
  for (int field = 0; field < std::ssize(start); ++field) {
    if (!start[field].empty()) state.arrays[field] = {field};
  }
  const auto forecast = std::make_shared<GhostForecast>();
  GhostWalk(plan_, *forecast).repeat(plan_.reference, steps, state);
  leave_out_stored_walls(plan_, start, *forecast);

  // Short runs go round a few states. Those that share their maps are found again at once.
  constexpr std::size_t most_known = 12;
  known_.push_front({start, steps, forecast});
  if (known_.size() > most_known) known_.pop_back();
  const auto same = std::ranges::find(known_, state.ghosts, &Known::start);
  forecast->after = same != known_.end() ? same->start : std::move(state.ghosts);
  return forecast;
}

}  // namespace weft::detail
