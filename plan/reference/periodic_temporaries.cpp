// On a periodic axis, a temporary's cells beyond the interior are those of their owners. Most temporaries get that by
// being computed there from periodic ghosts. One that would come out differently, as `flux() = coord(0) * u()` does, is
// computed in the interior alone, and copied around before a stage reads `flux(-1)`.
#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/field_tags.hpp"
#include "weft/plan/reference/boundary_tasks.hpp"
#include "weft/plan/reference/passes.hpp"

namespace weft::detail {
namespace {

/// From the lower to the upper end.
using Period = std::pair<std::int64_t, std::int64_t>;

/// What a field, or all that a temporary is computed from, says about the ends of an axis.
struct Ends {
  std::optional<Period> period{};
  bool has_rule = false;   ///< one that is not periodic
  bool changes = false;    ///< a field that has no boundary is written
  bool has_walls = false;  ///< and its ghosts are read

  void add(const Ends& other) {
    if (!period) period = other.period;
    has_rule = has_rule || other.has_rule;
    changes = changes || other.changes;
    has_walls = has_walls || other.has_walls;
  }
  [[nodiscard]] bool is_periodic() const { return period && !has_rule; }
  friend bool operator==(const Ends&, const Ends&) = default;
};

class PeriodSearch {
 public:
  PeriodSearch(Plan& plan, int axis, std::set<Period> periods)
      : plan_(plan), axis_(axis), periods_(std::move(periods)) {
    for_each_task<KernelTask>(plan.reference, [&](const KernelTask& task) {
      if (task.halo) return;
      stages_.push_back(&task);
      for_each_access(task, [&](const FieldAccess& access, int dimension) {
        const FieldPlan& field = plan.fields[access.field];
        const bool has_rule = std::ranges::any_of(field.faces, [&](const auto& faces) {
          return faces[2 * dimension].is_filled() || faces[2 * dimension + 1].is_filled();
        });
        if (field.is_temporary() && !field.rotated && !has_rule) temporaries_[access.field];
        if (field.written && (!access.offset || (*access.offset)[dimension] != 0))
          neighbours_read_.insert(field.alias_set);
      });
    });
  }

  void run() {
    settle_those_as_written();
    settle([&](const KernelTask& task) { learn_from_inputs(task); });
    settle([&](const KernelTask& task) {
      learn_from_reader(task);
      learn_from_inputs(task);
    });
    for (const KernelTask* task : stages_) check_one_kind(*task);
    std::set<int> copied;
    for (const KernelTask* task : stages_) {
      for_each_access(*task, [&](const FieldAccess& store, int /*dimension*/) {
        if (store.writes() && temporaries_.contains(store.field) &&
            (plan_.fields[store.field].has_fixed_bounds || !repeats(*task)))
          copied.insert(store.field);
      });
    }
    for_each_task<CallTask>(plan_.reference, [&](const CallTask& call) {
      copied.insert(call.writes.begin(), call.writes.end());
      called_.insert(call.writes.begin(), call.writes.end());
      called_.insert(call.reads.begin(), call.reads.end());
    });
    for (const auto& [number, ends] : temporaries_) {
      if (ends.is_periodic()) mark(number, ends, copied.contains(number));
    }
  }

 private:
  /// Visits those that move with the cell along the axis.
  template <class Visit>
  void for_each_access(const KernelTask& task, const Visit& visit) const {
    for (const FieldAccess& access : task.accesses) {
      if (const std::optional<int> dimension = moving_dimension(task, access)) visit(access, *dimension);
    }
  }

  [[nodiscard]] std::optional<int> moving_dimension(const KernelTask& task, const FieldAccess& access) const {
    const Field& field = plan_.fields[access.field].field;
    const bool moves =
        access.offset || std::ranges::find(task.function.body().fields, field, &FieldUse::field)->by_offset;
    return moves ? dimension_along(field, axis_) : std::nullopt;
  }

  /// Visits each store into a temporary, with what its value is computed from.
  template <class Visit>
  void for_each_store(const KernelTask& task, const Visit& visit) {
    const auto [known, is_new] = stores_.try_emplace(&task);
    if (is_new) known->second = reads_by_store(plan_, task);
    for (const auto& [store, reads] : known->second) {
      if (!temporaries_.contains(store->field)) continue;
      Ends inputs;
      for (const FieldAccess* read : reads) {
        if (const std::optional<int> dimension = moving_dimension(task, *read)) inputs.add(ends_of(*read, *dimension));
      }
      visit(store->field, inputs);
    }
  }

  [[nodiscard]] Ends ends_of(const FieldAccess& access, int dimension) const {
    if (const auto known = temporaries_.find(access.field); known != temporaries_.end()) return known->second;
    const FieldPlan& field = plan_.fields[access.field];
    const auto& faces = field.faces[access.first_component];
    if (faces[2 * dimension].wraps())
      return {std::pair(field.interior.lower[dimension], field.interior.upper[dimension])};
    return {.has_rule = faces[2 * dimension].is_filled() || faces[2 * dimension + 1].is_filled(),
            .changes = field.written,
            .has_walls = neighbours_read_.contains(field.alias_set)};
  }

  template <class Learn>
  void settle(const Learn& learn) {
    for (std::map<int, Ends> before; before != temporaries_;) {
      before = temporaries_;
      for (const KernelTask* task : stages_) learn(*task);
      for (const KernelTask* task : std::views::reverse(stages_)) learn(*task);
    }
  }

  [[nodiscard]] bool is_as_written(int number) const { return has_tag(plan_.fields[number].field, as_written); }

  [[nodiscard]] bool must_outlast_a_period(const FieldPlan& field) const {
    const int dimension = *dimension_along(field.field, axis_);
    const auto is_shorter = [&](const Period& period) {
      return period.second - period.first < field.interior.extent(dimension);
    };
    return has_tag(field.field, used_by_layers) && std::ranges::any_of(periods_, is_shorter);
  }

  /// Such a temporary is never copied around. Unless it repeats by itself, it counts as having a rule.
  void settle_those_as_written() {
    for (auto& [number, ends] : temporaries_) ends.has_rule = must_outlast_a_period(plan_.fields[number]);
    for (const KernelTask* task : stages_) {
      for (const FieldAccess& access : task->accesses) {
        if (!access.offset && temporaries_.contains(access.field) && is_as_written(access.field))
          temporaries_[access.field].has_rule = true;
      }
    }
    for (const KernelTask* task : stages_) {
      std::set<std::optional<Period>> periods;
      for_each_access(*task, [&](const FieldAccess& read, int dimension) {
        if (!read.writes()) periods.insert(ends_of(read, dimension).period);
      });
      for_each_store(*task, [&](int number, const Ends& inputs) {
        if (is_as_written(number))
          temporaries_[number].add(periods.size() == 1 && repeats(*task) ? inputs : Ends{.has_rule = true});
      });
    }
  }

  void learn_from_inputs(const KernelTask& task) {
    for_each_store(task, [&](int number, const Ends& inputs) { temporaries_[number].add(inputs); });
  }

  /// A temporary that no periodic field goes into is periodic if the stage that reads it is. One of coordinates, noise
  /// and constants also is if neither of them says otherwise.
  void learn_from_reader(const KernelTask& task) {
    Ends all;
    for_each_access(task, [&](const FieldAccess& access, int dimension) { all.add(ends_of(access, dimension)); });
    if (all.has_rule || all.has_walls) return;
    for_each_access(task, [&](const FieldAccess& read, int dimension) {
      const auto ends = temporaries_.find(read.field);
      if (read.writes() || ends == temporaries_.end()) return;
      const Box& cells = plan_.fields[read.field].interior;
      const Period own(cells.lower[dimension], cells.upper[dimension]);
      if (all.period) {
        ends->second.add({all.period});
      } else if (!ends->second.changes && periods_.contains(own)) {
        ends->second.add({own});
      }
    });
  }

  /// Copying around is all or nothing for a temporary.
  void check_one_kind(const KernelTask& task) {
    for_each_store(task, [&](int number, const Ends& inputs) {
      if (!inputs.is_periodic() || !temporaries_[number].has_rule || !neighbours_read_.contains(number) ||
          is_as_written(number) || repeats(task))
        return;
      fail("the temporary ", quote(plan_.fields[number].field.name()), " holds values that are periodic on axis ",
           axis_, ", and others that come from a field with walls there; give each kind a temporary of its own");
    });
  }

  /// Whether the stage computes the same in cells that are a period apart.
  [[nodiscard]] bool repeats(const KernelTask& task) const {
    bool same = task.has_inferred_box &&
                std::ranges::none_of(post_order(formulas_of(task.function.assignments())), [&](const Expr& expr) {
                  return expr.node().op == Op::coord && expr.node().as<CoordOf>().axis == axis_;
                });
    for_each_access(task, [&](const FieldAccess& read, int dimension) {
      same = same && (read.writes() || ends_of(read, dimension).is_periodic());
    });
    return same;
  }

  void mark(int number, const Ends& ends, bool is_copied) {
    FieldPlan& field = plan_.fields[number];
    const int dimension = *dimension_along(field.field, axis_);
    const Box ring = with_range(field.interior, dimension, ends.period->first, ends.period->second);
    if (ring != field.interior) {
      // Of n + 1 faces, the last is the first.
      const bool has_last_face =
          with_range(ring, dimension, ring.lower[dimension], ring.upper[dimension] + 1) == field.interior;
      const bool is_one_period = is_as_written(number)
                                     ? field.interior.contains(ring)
                                     : is_copied && (has_last_face || field.field.options().shape.empty());
      if (!is_one_period) return;
      if (called_.contains(number)) {
        fail("the temporary ", quote(field.field.name()), " repeats after ", ring.extent(dimension), " cells on axis ",
             axis_, ", so a call cannot have its ", field.interior.extent(dimension), "; give it that '.shape'");
      }
      field.declared = field.declared.value_or(field.interior);
      field.interior = field.part = ring;
    }
    for (auto& faces : field.faces) faces[2 * dimension].periodic = faces[2 * dimension + 1].periodic = true;
    field.copied_around[dimension] = is_copied;
  }

  Plan& plan_;
  int axis_;
  std::set<Period> periods_;
  std::vector<const KernelTask*> stages_;
  std::map<int, Ends> temporaries_;  // those that have no boundary of their own on the axis
  std::set<int> neighbours_read_;    // alias sets that change
  std::set<int> called_;
  std::map<const KernelTask*, std::vector<StoreInputs>> stores_;
};

/// For each field and component, the cells that have been copied around since it was last written.
using Copied = std::map<std::pair<int, int>, Box>;

void append_copies(const Plan& plan, const KernelTask& reader, int number, const Box& cells,
                   const std::vector<int>& components, Block& block) {
  const FieldPlan& field = plan.fields[number];
  Box across = cells_to_compute(field, cells);
  for (int axis = 0; axis < field.rank(); ++axis) {
    if (across.lower[axis] == cells.lower[axis] && across.upper[axis] == cells.upper[axis]) continue;
    const std::array depths{field.interior.lower[axis] - cells.lower[axis],
                            cells.upper[axis] - field.interior.upper[axis]};
    Halo halo{.field = number, .axis = axis, .width = std::ranges::max(depths), .across = across};
    for (const int side : {0, 1}) {
      if (depths[side] > 0) halo.components[side] = components;
    }
    const std::size_t first = block.size();
    append_exchange_tasks(plan, halo, reader.function.config(), block);
    for (Task& task : std::span(block).subspan(first)) find_accesses(plan, *task.as<KernelTask>());
    across = with_range(across, axis, cells.lower[axis], cells.upper[axis]);
  }
}

void append_copies_for(const Plan& plan, const KernelTask& reader, Copied& copied, Block& block) {
  Copied wanted;
  for (const FieldAccess& read : reader.accesses) {
    const FieldPlan& field = plan.fields[read.field];
    const bool is_own =
        (reader.halo && reader.halo->field == read.field) || std::ranges::count(reader.rings, read.field) > 0;
    if (read.writes() || is_own || reader.box.empty() || cells_to_compute(field, read.cells) == read.cells) continue;
    for (int component = read.first_component; component < read.end_component; ++component) {
      Box& cells = wanted.try_emplace({read.field, component}, read.cells).first->second;
      cells = hull(cells, read.cells);
    }
  }
  std::map<std::tuple<int, Index, Index>, std::vector<int>> components;
  for (const auto& [key, cells] : wanted) {
    if (copied.contains(key) && copied.at(key).contains(cells)) continue;
    copied.insert_or_assign(key, cells);
    components[{key.first, cells.lower, cells.upper}].push_back(key.second);
  }
  for (const auto& [key, numbers] : components)
    append_copies(plan, reader, std::get<0>(key), {std::get<1>(key), std::get<2>(key)}, numbers, block);
}

void add_copies(const Plan& plan, Block& block) {
  Copied copied;
  for (Task& task : std::exchange(block, {})) {
    for_each_block(task, [&](Block& inner) { add_copies(plan, inner); });
    if (const auto* kernel = task.as<KernelTask>()) append_copies_for(plan, *kernel, copied, block);
    const Effects effects = copied.empty() ? Effects{} : effects_of(plan, task);
    std::erase_if(copied, [&](const auto& entry) {
      return effects.writes.contains(plan.fields[entry.first.first].field.identity());
    });
    block.push_back(std::move(task));
  }
}

}  // namespace

void find_periodic_temporaries(Plan& plan) {
  for (int axis = 0; axis < limits::axes; ++axis) {
    std::set<Period> periods;
    for (const FieldPlan& field : plan.fields) {
      const std::optional<int> dimension = dimension_along(field.field, axis);
      if (dimension &&
          std::ranges::any_of(field.faces, [&](const auto& faces) { return faces[2 * *dimension].wraps(); }))
        periods.emplace(field.interior.lower[*dimension], field.interior.upper[*dimension]);
    }
    if (!periods.empty()) PeriodSearch(plan, axis, std::move(periods)).run();
  }
}

Box cells_to_compute(const FieldPlan& field, Box cells) {
  for (int axis = 0; axis < field.rank(); ++axis) {
    const bool passes =
        passes_face(cells, field.interior, 2 * axis) || passes_face(cells, field.interior, 2 * axis + 1);
    if (field.copied_around[axis] && passes)
      cells = with_range(cells, axis, field.interior.lower[axis], field.interior.upper[axis]);
  }
  return cells;
}

void copy_temporaries_around(Plan& plan) {
  if (std::ranges::any_of(plan.fields, [](const FieldPlan& field) { return field.copied_around.any(); }))
    add_copies(plan, plan.reference);
}

}  // namespace weft::detail
