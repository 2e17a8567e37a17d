// A value has one type and the same bits wherever it is computed, so a load can take its place. formula_values.hpp says
// which values that holds for.
#include <algorithm>
#include <ranges>

#include "weft/ir/core/message.hpp"
#include "weft/ir/cost/operation_cost.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/optimize/choose_producers.hpp"
#include "weft/plan/optimize/passes.hpp"

namespace weft::detail {
namespace {

constexpr std::string_view recurring_prefix = "weft::recurring ";

/// The tasks that go before each stage.
using Insertions = std::map<const Task*, Block>;

std::string joined_by_and(const std::vector<std::string>& names) {
  constexpr std::size_t most_names = 4;
  std::string text;
  for (std::size_t k = 0; k < std::min(names.size(), most_names); ++k)
    text += (k == 0 ? "" : k + 1 == names.size() ? " and " : ", ") + names[k];
  return names.size() > most_names ? concat(text, " and ", names.size() - most_names, " more") : text;
}

class ProducerWriter {
 public:
  ProducerWriter(Plan& plan, const FormulaValues& values, int& count) : plan_(plan), values_(values), count_(count) {}

  void write(const std::vector<Producer>& producers, Insertions& insertions) {
    std::set<int> readers;
    for (const Producer& producer : std::views::reverse(producers)) {
      for (const ShiftedValue& value : producer.values) add_temporary(value, producer);
      readers.insert(producer.stages.begin(), producer.stages.end());
    }
    for (const int stage : readers) load_stored_values(values_.stages()[stage]);
    for (const Producer& producer : std::views::reverse(producers)) {
      const NumberedStage& first = values_.stages()[*producer.stages.begin()];
      append_stages(producer, first.kernel().function.config(), insertions[first.task]);
    }
  }

 private:
  struct Temporary {
    Field field;
    Offset offset;                  ///< of the value that a cell stores
    std::optional<Expr> formula{};  ///< for that cell
  };

  void add_temporary(const ShiftedValue& value, const Producer& producer) {
    const int rank = producer.boxes[0].rank();
    std::set<int> inputs;
    Op dearest = values_[value.value].op;
    for (const ShiftedValue& part : values_.parts_of(value)) {
      const FormulaValue& own = values_[part.value];
      if (own.field) inputs.insert(*own.field);
      if (own.axes != 0 && operation_cost(own.op).cpu_time > operation_cost(dearest).cpu_time) dearest = own.op;
    }
    const DType type = values_[value.value].type.dtype;
    const Field field = Field::temporary(concat(recurring_prefix, ++count_), rank, {.dtype = type});
    declare(field, inputs, producer.boxes);
    temporaries_.emplace(value.value, Temporary{field, value.offset});

    std::vector<std::string> names;
    names.reserve(inputs.size());
    for (const int input : inputs) names.push_back(quote(plan_.fields[input].field.name()));
    std::vector<std::string> labels;
    labels.reserve(producer.stages.size());
    for (const int stage : producer.stages) labels.push_back(values_.stages()[stage].kernel().label);
    plan_.reasons.push_back(concat(quote(field.name()), " holds a formula of ", joined_by_and(names),
                                   operation_cost(dearest).cpu_time > 1 ? " with " + quote(info(dearest).spelling) : "",
                                   ": it is computed once, and not at ", producer.offsets, " offsets in ",
                                   joined_by_and(labels)));
  }

  /// It lies where its inputs do, and repeats where all of them do.
  void declare(const Field& field, const std::set<int>& inputs, const std::vector<Box>& boxes) {
    const auto has_all_axes = [&](int input) { return plan_.fields[input].rank() == field.rank(); };
    const FieldPlan& like = plan_.fields[*std::ranges::find_if(inputs, has_all_axes)];
    const int number = static_cast<int>(plan_.fields.size());
    FieldPlan entry{.field = field,
                    .dtype = *field.options().dtype,
                    .interior = like.interior,
                    .part = like.interior,
                    .ghost = Index::filled(field.rank(), 0),
                    .written = true,
                    .by_offset = true,
                    .alias_set = number,
                    .owner = number};
    auto& faces = entry.faces.emplace_back();
    for (int axis = 0; axis < field.rank(); ++axis) {
      for (const Box& box : boxes) {
        entry.ghost[axis] = std::max({entry.ghost[axis], like.interior.lower[axis] - box.lower[axis],
                                      box.upper[axis] - like.interior.upper[axis]});
      }
      faces[2 * axis].periodic = faces[2 * axis + 1].periodic = std::ranges::all_of(inputs, [&](int input) {
        const std::optional<int> dimension = dimension_along(plan_.fields[input].field, axis);
        return !dimension || plan_.fields[input].wraps(*dimension);
      });
    }
    entry.halo = entry.ghost;
    plan_.field_numbers[field.identity()] = number;
    plan_.fields.push_back(std::move(entry));
  }

  /// What it takes out of the stage becomes the formula of the temporary.
  void load_stored_values(const NumberedStage& stage) {
    KernelTask& kernel = *stage.task->as<KernelTask>();
    std::unordered_map<const ExprNode*, Expr> done;
    const auto rewritten = [&](std::span<const Expr> exprs) {
      std::vector<Expr> result;
      result.reserve(exprs.size());
      for (const Expr& expr : exprs) result.push_back(done.at(&expr.node()));
      return result;
    };
    for (const Expr& expr : stage.nodes) {
      const ExprNode& node = expr.node();
      Expr result = node.operands.empty() ? expr : make_expr(node.op, rewritten(node.operands), node.payload);
      const auto& [value, offset] = stage.values.at(&node);
      const auto found = temporaries_.find(value);
      if (found != temporaries_.end() && node.op != Op::shift && node.op != Op::tagged) {
        Temporary& temporary = found->second;
        const Index read = along_axes(offset_between(temporary.offset, offset), kernel.box.rank());
        if (!temporary.formula) temporary.formula = make_expr(Op::shift, {result}, opposite(read));
        result = temporary.field(read);
      }
      done.emplace(&node, result);
    }
    const std::vector<Assignment>& assignments = kernel.function.assignments();
    kernel.function = KernelFunction(with_formulas(assignments, rewritten(formulas_of(assignments)), false),
                                     kernel.function.config());
    find_accesses(plan_, kernel);
  }

  void append_stages(const Producer& producer, CreateKernelConfig config, Block& block) const {
    std::vector<Assignment> stores;
    std::vector<std::string> names;
    for (const ShiftedValue& value : producer.values) {
      const Temporary& temporary = temporaries_.at(value.value);
      Assignment store = store_into(temporary.field(), *temporary.formula);
      for (const Tag& tag : values_[value.value].tags) store = store.tagged(tag);
      stores.push_back(std::move(store));
      names.push_back(quote(temporary.field.name()));
    }
    config.iteration_slice.clear();
    const KernelFunction function(std::move(stores), std::move(config));
    for (const Box& box : producer.boxes) {
      // The rims add to what the large box has stored.
      KernelTask kernel{.function = function,
                        .label = "the stage for " + joined_by_and(names),
                        .box = box,
                        .has_inferred_box = box == producer.boxes[0]};
      find_accesses(plan_, kernel);
      block.push_back({std::move(kernel)});
    }
  }

  Plan& plan_;
  const FormulaValues& values_;
  int& count_;
  std::map<int, Temporary> temporaries_;  // by value
};

void store_recurring_in(Plan& plan, const WindowModel& model, const Periods& periods, int& count, Block& block) {
  for (Task& task : block)
    for_each_block(task, [&](Block& inner) { store_recurring_in(plan, model, periods, count, inner); });
  Varies periodic = 0;
  for (const auto& [axis, period] : periods) periodic |= with_axis(axis);
  Insertions insertions;
  for (const WindowedRun& run : model.runs_in(plan, block)) {
    if (run.idle_time > 0) continue;
    const FormulaValues values(plan, run.tasks, periodic);
    ProducerWriter(plan, values, count).write(choose_producers(plan, values, model, periods), insertions);
  }
  if (insertions.empty()) return;
  Block result;
  for (Task& task : block) {
    std::ranges::move(insertions[&task], std::back_inserter(result));
    result.push_back(std::move(task));
  }
  block = std::move(result);
}

}  // namespace

bool holds_recurring_value(const Field& field) { return field.name().starts_with(recurring_prefix); }

void store_recurring_values(Plan& plan, const WindowModel& model) {
  int count = 0;
  store_recurring_in(plan, model, periods_of(plan), count, plan.step);
}

}  // namespace weft::detail
