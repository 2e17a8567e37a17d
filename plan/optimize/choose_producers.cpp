#include "weft/plan/optimize/choose_producers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "weft/ir/core/storage_tags.hpp"
#include "weft/plan/optimize/arithmetic_cost.hpp"
#include "weft/plan/optimize/best_closure.hpp"

namespace weft::detail {
namespace {

/// For each byte of a value: it is written to a window and read from there.
constexpr double stored_byte_time = 2 * byte_time_in_window;

/// The weights of a closure are whole numbers.
constexpr double weight_of_addition = 16;
constexpr std::int64_t forbidding_weight = std::int64_t{1} << 40;

/// A stage or a producer.
struct Computer {
  std::vector<Box> boxes;
  std::set<int> stages;
  double divider_share;  ///< of the time of a division, what its other arithmetic does not hide
};

/// A place in which a value is computed.
struct ValueUse {
  int computer = 0;
  Offset offset{};

  friend auto operator<=>(const ValueUse&, const ValueUse&) = default;
};
using ValueUses = std::set<ValueUse>;

/// The median, so that the box of a producer lies about those of its readers.
Offset middle_of(const ValueUses& uses) {
  Offset middle{};
  for (int axis = 0; axis < limits::axes; ++axis) {
    std::vector<std::int64_t> offsets;
    offsets.reserve(uses.size());
    for (const ValueUse& use : uses) offsets.push_back(use.offset[axis]);
    std::ranges::sort(offsets);
    middle[axis] = offsets[(offsets.size() - 1) / 2];
  }
  return middle;
}

bool may_store(const FormulaValue& value) { return value.is_storable() && !value.tags.contains(tags::inlined); }

Box moved_box(const Box& box, const Offset& offset) { return moved(box, along_axes(offset, box.rank())); }

class ProducerChoice {
 public:
  ProducerChoice(const Plan& plan, const FormulaValues& values, const WindowModel& model, const Periods& periods)
      : plan_(plan), values_(values), model_(model), periods_(periods) {
    for (const NumberedStage& stage : values.stages()) {
      const int number = static_cast<int>(computers_.size());
      const CoreWork work = model.cell_work_of(stage.kernel());
      const double share = std::clamp(work.divided / std::max(work.issued, 1.0), 0.25, 1.0);
      computers_.push_back({{stage.kernel().box}, {number}, share});
      for (const ShiftedValue& root : stage.roots) uses_[root.value].insert({number, root.offset});
    }
    written_uses_ = uses_;
    for (int value = values.size(); value-- > 0;) hand_down(value, written_uses_);
  }

  std::vector<Producer> run() {
    // An operand with all axes has at least the uses of its user.
    std::map<std::size_t, std::vector<int>> levels;
    for (int value = values_.size(); value-- > 0;) {
      const ValueUses& uses = written_uses_[value];
      if (uses.empty() || values_[value].field) continue;
      if (std::popcount(values_[value].axes) == computers_[uses.begin()->computer].boxes[0].rank())
        levels[uses.size()].push_back(value);
    }
    for (const auto& [count, level] : levels) {
      const std::set<int> stored = count > 1 ? best_to_store(level) : std::set<int>{};
      for (const int value : level) {
        if (stored.contains(value)) store(value);
        hand_down(value, uses_);
      }
    }
    return std::move(producers_);
  }

 private:
  using UsesByValue = std::map<int, ValueUses>;

  void hand_down(int value, UsesByValue& uses) const {
    for (const ShiftedValue& operand : values_[value].operands) {
      if (values_[operand.value].axes == 0) continue;
      for (const ValueUse& use : uses[value])
        uses[operand.value].insert({use.computer, values_.moved_by(operand, use.offset).offset});
    }
  }

  /// What a cell saves by computing the value once. Stages may yet be fused, so uses at one offset count as one.
  [[nodiscard]] double time_saved(const FormulaValue& value, const ValueUses& uses) const {
    const CoreWork work = model_.work_of(value.op, additions_for({.op = value.op, .type = value.type.dtype}));
    const double issued = value.is_term ? work.issued / 2 : work.issued;
    std::map<Offset, double> times;
    std::optional<Box> around;
    for (const auto& [number, offset] : uses) {
      const Computer& computer = computers_[number];
      const Box cells = moved_box(computer.boxes[0], offset);
      around = hull(around.value_or(cells), cells);
      const double time = (issued + computer.divider_share * work.divided) * static_cast<double>(cells.cells());
      times[offset] = std::max(times[offset], time);
    }
    double saved = -issued - work.divided;
    for (const auto& [offset, time] : times) saved += time / static_cast<double>(around->cells());
    return saved;
  }

  /// Each value is two items: that a producer computes it, which costs its storage, and that producers compute all its
  /// users too, which gives that back.
  std::set<int> best_to_store(const std::vector<int>& level) {
    UsesByValue uses;
    std::map<int, int> items_of;
    for (const int value : level) {
      uses[value] = uses_[value];
      items_of.emplace(value, 2 * items_of.size());
    }
    std::vector<ClosureItem> items(2 * level.size());
    for (const int number : level) {
      const FormulaValue& value = values_[number];
      const int computed = items_of.at(number);
      const double storing = stored_byte_time * size_of(value.type.dtype) + static_cast<double>(uses[number].size());
      const std::int64_t price = may_store(value) ? std::llround(weight_of_addition * storing) : forbidding_weight;
      items[computed].weight = std::llround(weight_of_addition * time_saved(value, uses[number])) - price;
      if (value.is_movable && uses_[number].empty()) items[computed + 1].weight = price;
      items[computed + 1].needs.push_back(computed);
      for (const ShiftedValue& operand : value.operands) {
        const auto found = items_of.find(operand.value);
        if (found == items_of.end()) continue;
        items[computed].needs.push_back(found->second);
        items[found->second + 1].needs.push_back(computed);
      }
      hand_down(number, uses);
    }
    const std::vector<bool> chosen = best_closure(items);
    std::set<int> stored;
    for (const auto& [value, item] : items_of) {
      if (chosen[item] && !chosen[item + 1] && may_store(values_[value])) stored.insert(value);
    }
    return stored;
  }

  /// Whether the stages load every element that the value would in these cells.
  bool loads_nothing_new(const ShiftedValue& value, const Box& cells) {
    return std::ranges::all_of(values_.parts_of(value), [&](const ShiftedValue& part) {
      if (!values_[part.value].field) return true;
      const Field& field = plan_.fields[*values_[part.value].field].field;
      BoxSet fresh(along_field(moved_box(cells, part.offset), field));
      for (const auto& [stage, offset] : written_uses_[part.value])
        fresh.remove(along_field(moved_box(computers_[stage].boxes[0], offset), field));
      return fresh.empty() || field.rank() == 0;
    });
  }

  std::vector<Box> boxes_for(const ShiftedValue& value, const ValueUses& reads) {
    std::vector<Box> needed;
    Box around = moved_box(computers_[reads.begin()->computer].boxes[0], reads.begin()->offset);
    for (const auto& [computer, offset] : reads) {
      for (const Box& box : computers_[computer].boxes)
        around = hull(around, needed.emplace_back(moved_box(box, offset)));
    }
    return producer_boxes(loads_nothing_new(value, around) ? std::vector{around} : needed, periods_,
                          plan_.axis_order_for(around.rank()));
  }

  /// Leaves the value one use, in its producer, unless there are no boxes for that.
  void store(int value) {
    const ShiftedValue stored{value, middle_of(uses_[value])};
    ValueUses reads;
    for (const auto& [computer, offset] : uses_[value]) reads.insert({computer, offset_between(stored.offset, offset)});
    const std::vector<Box> boxes = boxes_for(stored, reads);
    if (boxes.empty()) return;
    const auto [entry, is_new] = producer_numbers_.try_emplace({reads, boxes.size()}, producers_.size());
    if (is_new) {
      Computer own{boxes, {}, 0};
      std::set<Offset> offsets;
      for (const auto& [computer, offset] : reads) {
        own.stages.insert(computers_[computer].stages.begin(), computers_[computer].stages.end());
        own.divider_share = std::max(own.divider_share, computers_[computer].divider_share);
        offsets.insert(offset);
      }
      producers_.push_back({.boxes = boxes, .stages = own.stages, .offsets = offsets.size()});
      computers_.push_back(std::move(own));
    }
    producers_[entry->second].values.push_back(stored);
    uses_[value] = {{static_cast<int>(values_.stages().size() + entry->second), stored.offset}};
  }

  const Plan& plan_;
  const FormulaValues& values_;
  const WindowModel& model_;
  const Periods& periods_;
  std::vector<Computer> computers_;  // the stages, and then the producers
  UsesByValue written_uses_;         // if nothing is stored
  UsesByValue uses_;                 // by the values that have been weighed
  std::vector<Producer> producers_;
  std::map<std::pair<ValueUses, std::size_t>, std::size_t> producer_numbers_;  // by reads and number of boxes
};

}  // namespace

std::vector<Producer> choose_producers(const Plan& plan, const FormulaValues& values, const WindowModel& model,
                                       const Periods& periods) {
  return ProducerChoice(plan, values, model, periods).run();
}

}  // namespace weft::detail
