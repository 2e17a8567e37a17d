#include "weft/plan/schedule/pipeline.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <ranges>
#include <string>
#include <utility>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/call/check_call.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/plan/ranks/kernel_split.hpp"
#include "weft/plan/schedule/pipeline_needs.hpp"

namespace weft::detail {
namespace {

constexpr std::int64_t farthest_pipelined_offset = 8;
constexpr std::int64_t farthest_pipelined_position = 1 << 28;

bool is_within(const Index& offset, std::int64_t distance) {
  return std::ranges::all_of(offset, [&](std::int64_t entry) { return std::abs(entry) <= distance; });
}

Index difference(Index a, const Index& b) {
  for (int axis = 0; axis < a.size(); ++axis) a[axis] -= b[axis];
  return a;
}

/// Whether a symbol that differs from step to step decides which elements the kernel touches.
bool moves_with_the_step(const Body& body, const Block& step) {
  const std::vector<bool> structural = structural_inputs(body);
  for (std::size_t i = 0; i < structural.size(); ++i) {
    if (structural[i] && body.inputs[i].symbol && differs_by_step(*body.inputs[i].symbol, step)) return true;
  }
  return false;
}

class PipelineBuilder {
 public:
  PipelineBuilder(const Plan& plan, const TiledTask& tiled) : plan_(plan), tiled_(tiled), arrays_(plan.fields.size()) {
    std::iota(arrays_.begin(), arrays_.end(), 0);
    line_.periods = periods_of(plan, tiled.body);
    for_each_task<KernelTask>(tiled.body, [&](const KernelTask& task) { is_share_ = task.split != nullptr; });
  }

  OrRefusal<Pipeline> build() {
    for (step_ = 0; step_ < tiled_.schedule.steps(); ++step_) {
      for (std::size_t link = 0; link < tiled_.body.size(); ++link) {
        if (std::optional<Refusal> refusal = add(tiled_.body[link], tiled_.schedule.parts[step_][link]))
          return *refusal;
      }
    }
    if (line_.stages.empty()) return Refusal{"it has no stage", "there is nothing to fuse"};
    line_.axes = plan_.axis_order_for(line_.stages.front().kernel->box.rank());
    if (std::optional<Refusal> refusal = refusal_by_fields()) return *refusal;
    find_wrapped();
    find_stored();
    const Pipeline undoubled = line_;
    if (std::set<int> arrays = keep_what_is_needed(line_); !arrays.empty()) {
      line_ = undoubled;
      line_.doubled = std::move(arrays);
      for (const int array : line_.doubled) store_whole(array);
      keep_what_is_needed(line_);
    }
    return finish();
  }

 private:
  /// A place as an element of an array, at a fixed distance from the cell.
  struct Element {
    Variable variable;
    Index offset;
  };

  [[nodiscard]] std::string name_of(int field) const { return quote(plan_.fields[field].field.name()); }

  [[nodiscard]] std::optional<Element> element_at(const KernelTask& kernel, const Place& place) const {
    const Body& body = kernel.function.body();
    const Field& field = body.fields[place.field].field;
    const int number = plan_.number_of(field);
    const std::optional<Index> offset = fixed_offset(body, place);
    const std::optional<Index> component = fixed_component(body, place);
    // Only an access that the plan knows as an offset has been checked against the periodic axes.
    const auto follows_cell = [&](const FieldAccess& access) { return access.field == number && access.offset; };
    const auto is_own_axis = [&](int axis) { return kernel_axis(field, axis) == axis; };
    if (!offset || !component || field.rank() != body.rank || std::ranges::none_of(kernel.accesses, follows_cell) ||
        !std::ranges::all_of(std::views::iota(0, body.rank), is_own_axis)) {
      return std::nullopt;
    }
    return Element{{arrays_[number], component_number(field, *component)}, *offset};
  }

  int current(Variable variable) {
    const auto [entry, is_new] = current_.try_emplace(variable, std::ssize(line_.values));
    if (is_new) line_.values.push_back({variable});
    return entry->second;
  }

  void add_write(Variable variable, NodeId result) {
    const int previous = current(variable);
    current_[variable] = static_cast<int>(line_.values.size());
    line_.stages.back().writes.push_back({current_[variable], result});
    line_.values.push_back({variable, static_cast<int>(line_.stages.size()) - 1, previous});
  }

  std::optional<Refusal> add(const Task& task, const std::vector<TilePart>& parts) {
    if (const auto* rotate = task.as<RotateTask>()) {
      rotate_entries(*rotate, arrays_);
      rotated_.insert(rotate->fields.begin(), rotate->fields.end());
      return std::nullopt;
    }
    const auto* kernel = task.as<KernelTask>();
    if (kernel == nullptr) return std::nullopt;  // the host computes the scalars
    if (step_ == 0 && tiled_.schedule.steps() > 1) note_first_uses(*kernel);
    return parts.empty() ? std::nullopt : add_stages(*kernel, parts);
  }

  /// In the cells of all ranks, since another may read what this one overwrites unread.
  void note_first_uses(const KernelTask& kernel) {
    const Body& body = kernel.function.body();
    const Box& cells = is_share_ ? kernel.split->cells : kernel.box;
    if (cells.empty()) return;
    if (kernel.role == Role::exchange) {
      for (const FieldAccess& access : kernel.accesses) {
        for (int component = access.first_component; access.writes() && component < access.end_component; ++component)
          note_overwritten({arrays_[access.field], component}, access.cells);
      }
      return;
    }
    for (const int place : loaded_places(body)) {
      if (const std::optional<Element> element = element_at(kernel, body.places[place]))
        note_read(element->variable, moved(cells, element->offset));
    }
    for (const Store& store : body.stores) {
      if (const std::optional<Element> element = element_at(kernel, body.places[store.place]))
        note_store(element->variable, moved(cells, element->offset));
    }
  }

  std::optional<Refusal> add_stages(const KernelTask& kernel, const std::vector<TilePart>& parts) {
    const Body& body = kernel.function.body();
    if (step_ > 0 && moves_with_the_step(body, tiled_.body))
      return Refusal{kernel.label + " touches other elements in each step", "read them into a symbol"};
    if (!body.tables.empty()) with_tables_.insert(&kernel);
    for (const FieldUse& use : body.fields) named_.insert(plan_.number_of(use.field));
    std::map<Index, std::vector<std::pair<Variable, NodeId>>> by_shift;
    for (const Store& store : body.stores) {
      const std::optional<Element> element = element_at(kernel, body.places[store.place]);
      if (!element) return Refusal{kernel.label + " stores at computed places", "store at the cell"};
      const bool is_far = kernel.role == Role::stage && !is_within(element->offset, farthest_pipelined_offset);
      const Index& anchor =
          line_.anchors.try_emplace(element->variable.field, is_far ? element->offset : Index::filled(body.rank, 0))
              .first->second;
      by_shift[difference(element->offset, anchor)].emplace_back(element->variable, store.value);
    }
    if (by_shift.size() > 1 && kernel.role == Role::stage)
      return Refusal{kernel.label + " stores at several offsets", "store at the cell"};

    // A cell reads all before it stores anything.
    const std::vector<Pipeline::Read> reads = reads_of(kernel);
    for (const auto& [shift, stores] : by_shift) {
      Pipeline::Stage& stage = line_.stages.emplace_back(Pipeline::Stage{&kernel, step_, shift, {}, reads});
      for (const TilePart& part : parts) stage.boxes.push_back(moved(part.box, shift));
      const Box positions = moved(kernel.box, shift);
      for (const auto& [variable, result] : stores) {
        add_write(variable, result);
        if (!body.checks.empty()) line_.values.back().checked = positions;
      }
    }
    return std::nullopt;
  }

  /// Their offsets are of elements until all anchors are known.
  std::vector<Pipeline::Read> reads_of(const KernelTask& kernel) {
    const Body& body = kernel.function.body();
    std::vector<Pipeline::Read> reads;
    for (const NodeId id : reachable(body, effect_roots(body))) {
      if (body[id].op != Op::load) continue;
      const Place& place = body.places[body[id].index()];
      if (const std::optional<Element> element = element_at(kernel, place)) {
        reads.push_back({id, current(element->variable), element->offset});
      } else {
        read_loosely_.insert(plan_.number_of(body.fields[place.field].field));
      }
    }
    return reads;
  }

  void note_read(Variable variable, Box elements) {
    for (const auto& [axis, lower, upper] : line_.periods) {
      const Box period = with_range(elements, axis, lower, upper);
      if (!period.contains(elements)) elements = hull(elements, period);
    }
    BoxSet seen = elements;
    for (const Box& box : overwritten_[variable]) seen.remove(box);
    for (const Box& box : seen) read_first_[variable].add(box);
  }

  void note_overwritten(Variable variable, const Box& elements) {
    BoxSet unread = elements;
    for (const Box& box : read_first_[variable]) unread.remove(box);
    for (const Box& box : unread) overwritten_[variable].add(box);
  }

  /// A store leaves the periodic ghosts of its elements stale, and nothing may read those.
  void note_store(Variable variable, Box elements) {
    const FieldPlan& field = plan_.fields[variable.field];
    for (const auto& [axis, lower, upper] : line_.periods) {
      if (field.wraps(axis) && elements.lower[axis] <= lower && elements.upper[axis] >= upper)
        elements = with_range(elements, axis, lower - field.ghost[axis], upper + field.ghost[axis]);
    }
    note_overwritten(variable, elements);
  }

  [[nodiscard]] std::optional<Refusal> refusal_by_fields() const {
    for (const int field : read_loosely_) {
      if (line_.anchors.contains(field) || rotated_.contains(field))
        return Refusal{name_of(field) + " changes, and is read at computed places", "read it by offsets alone"};
    }
    for (const int field : rotated_) {
      if (!named_.contains(field))
        return Refusal{name_of(field) + " is swapped, but no stage uses it", "swap it apart from the stages"};
    }
    if (with_tables_.size() > 1) return Refusal{"several of its stages have tables", "keep those in fields"};
    return std::nullopt;
  }

  /// An array that is written keeps the ghosts that no periodic boundary fills, and `lay_out` has found none read.
  void find_wrapped() {
    if (plan_.grid.sharing() != nullptr) return;  // ranks have deep halos in their arrays
    for (const auto& [variable, value] : current_) {
      const FieldPlan& field = plan_.fields[variable.field];
      for (const PeriodicAxis& period : line_.periods) {
        if (field.wraps(period.axis) || field.ghost[period.axis] == 0 || field.has_inferred_bounds() || !field.written)
          line_.wrapped.emplace(variable.field, period.axis);
      }
    }
  }

  /// The elements that the Program means and that this process holds, which a deep halo may exceed.
  [[nodiscard]] Box meant_positions(int array) const {
    const FieldPlan& entry = plan_.fields[array];
    Box elements = grown(entry.interior, entry.ghost);
    if (is_share_) elements = Shares(plan_).held(Shares(plan_).own(), array, elements);
    return moved(elements, opposite(line_.anchor_of(array)));
  }

  void find_stored() {
    for (Pipeline::Stage& stage : line_.stages) {
      for (Pipeline::Read& read : stage.reads) {
        const Index anchor = line_.anchor_of(line_.values[read.value].variable.field);
        read.offset = difference(difference(read.offset, anchor), stage.shift);
      }
      for (const Pipeline::Write& write : stage.writes) {
        const Variable variable = line_.values[write.value].variable;
        if (tiled_.schedule.is_scratch(variable.field)) continue;
        const Box meant = is_share_ ? meant_positions(variable.field)
                                    : hull(meant_positions(variable.field), moved(stage.kernel->box, stage.shift));
        for (const Box& box : stage.boxes) line_.values[current_.at(variable)].stored.add(intersection(box, meant));
      }
    }
    if (tiled_.schedule.steps() == 1) return;
    for (const auto& [variable, elements] : overwritten_) {
      const auto last = current_.find({arrays_[variable.field], variable.component});
      if (last == current_.end()) continue;
      const Index to_positions = opposite(line_.anchor_of(last->first.field));
      for (const Box& box : elements) line_.values[last->second].stored.remove(moved(box, to_positions));
    }
  }

  /// Spare memory takes the array's place, so it must get the elements that no stage writes too.
  void store_whole(int array) {
    for (int component = 0; component < plan_.fields[array].components(); ++component) {
      const Variable variable{array, component};
      if (line_.values[current(variable)].is_loaded()) {
        line_.stages.emplace_back();
        add_write(variable, no_node);
      }
      Pipeline::Value& value = line_.values[current(variable)];
      value.stored = hull(meant_positions(array), value.stored.bounds().value_or(meant_positions(array)));
    }
  }

  OrRefusal<Pipeline> finish() {
    BoxSet around;
    for (const Pipeline::Value& value : line_.values) {
      for (const BoxSet* positions : {&value.stored, &value.checked}) {
        if (!positions->empty()) around.add(*positions->bounds());
      }
    }
    if (around.empty()) return Refusal{"it stores nothing", "there is nothing to fuse"};
    line_.domain = *around.bounds();
    if (!is_within(line_.domain.lower, farthest_pipelined_position) ||
        !is_within(line_.domain.upper, farthest_pipelined_position))
      return Refusal{"its coordinates do not fit 32 bits", "give the arrays an origin near 0", true};
    for (const Pipeline::Stage& stage : line_.stages) {
      for (const Pipeline::Read& read : stage.reads) {
        const Pipeline::Value& value = line_.values[read.value];
        if (is_within(read.offset, value.is_loaded() ? farthest_pipelined_position : farthest_pipelined_offset))
          continue;
        return Refusal{concat(stage.kernel->label, " reads ", name_of(value.variable.field), " too far from the cell"),
                       concat("tiles overlap by ", farthest_pipelined_offset, " cells at most")};
      }
    }
    return std::move(line_);
  }

  const Plan& plan_;
  const TiledTask& tiled_;
  Pipeline line_;
  bool is_share_ = false;  // the task has been clipped to the cells of one rank
  int step_ = 0;
  std::vector<int> arrays_;  // of each field, after the swaps so far
  std::map<Variable, int> current_;
  std::set<int> named_;
  std::set<int> rotated_;
  std::set<int> read_loosely_;
  std::set<const KernelTask*> with_tables_;  // whose names might clash
  std::map<Variable, BoxSet> read_first_;    // the elements that a step reads before it writes them
  std::map<Variable, BoxSet> overwritten_;   // and the other way round
};

}  // namespace

std::vector<NodeId> Pipeline::Stage::results() const {
  const Body& body = kernel->function.body();
  std::vector<NodeId> roots = body.checks.empty() ? std::vector<NodeId>() : effect_roots(body);
  for (const Write& write : writes) {
    if (write.result != no_node) roots.push_back(write.result);
  }
  return roots;
}

Index Pipeline::anchor_of(int array) const {
  const auto found = anchors.find(array);
  return found != anchors.end() ? found->second : Index::filled(axes.size(), 0);
}

bool Pipeline::is_whole(const Stage& stage) const {
  return std::ranges::any_of(stage.boxes, [&](const Box& box) { return 2 * box.cells() > domain.cells(); });
}

bool differs_by_step(const Symbol& symbol, const Block& step) {
  const auto sets_it = [&](const Task& task) {
    return task.as<ScalarTask>() != nullptr && task.as<ScalarTask>()->symbol.same_as(symbol);
  };
  return symbol.same_as(time_step_symbol()) || std::ranges::any_of(step, sets_it);
}

std::optional<Refusal> refusal_by_pipelines(const Task& task, bool repeats) {
  const std::string remedy = "only plain stages of two or three axes, boundaries, swaps and scalars become one kernel";
  if (task.as<RotateTask>() != nullptr || task.as<ScalarTask>() != nullptr) return std::nullopt;
  const auto* kernel = task.as<KernelTask>();
  if (kernel == nullptr) return Refusal{"it holds a call, a branch or a long loop", remedy};
  const Body& body = kernel->function.body();
  const auto refuse = [&](const char* reason) { return Refusal{kernel->label + reason, remedy}; };
  if (!kernel->dense || body.index_list) return refuse(" leaves cells out");
  if (kernel->box.rank() != 2 && kernel->box.rank() != 3) return refuse(" has neither two axes nor three");
  if (kernel->role == Role::reverse_exchange) return refuse(" go across a periodic boundary");
  const bool needs_reductions = !body.reductions.empty() && (!repeats || !body.checks.empty());
  if (body.ordered_axes != 0 || needs_reductions || body.reduces_into_field) return refuse(" reduces or sweeps");
  const auto is_plain = [](const Store& store) { return store.condition == no_node && !store.atomic_add; };
  if (!std::ranges::all_of(body.stores, is_plain)) return refuse(" stores under a condition, or atomically");
  if (kernel->role != Role::stage && !body.checks.empty()) return refuse(" takes indices from data");
  if (kernel->role == Role::stage && kernel->function.config().assume_independent)
    return refuse(" has cells that are only assumed to be independent");
  return std::nullopt;
}

OrRefusal<Pipeline> pipeline_of(const Plan& plan, const TiledTask& tiled) {
  return PipelineBuilder(plan, tiled).build();
}

}  // namespace weft::detail
