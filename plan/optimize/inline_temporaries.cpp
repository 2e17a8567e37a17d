// A read becomes the temporary's formula, shifted to the cell that is read and cast to the temporary's type. The cast
// rounds as the store did, and no fma is formed across it, so every bit stays.
#include <algorithm>
#include <cmath>
#include <map>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/optimize/arithmetic_cost.hpp"
#include "weft/plan/optimize/can_share_kernel.hpp"
#include "weft/plan/optimize/liveness.hpp"
#include "weft/plan/optimize/passes.hpp"

namespace weft::detail {
namespace {

/// A field and one of its components.
using FieldComponent = std::pair<int, int>;
using Definitions = std::map<FieldComponent, Expr>;

/// In additions of f64.
struct KernelTime {
  double byte_time = 0;
  double operations = 0;
  double bytes = 0;
  double time = 0;

  void add(const Plan& plan, const KernelTask& task) {
    constexpr double launch_time = 20'000;
    const double computing = arithmetic_cost(task);
    const double moving = bytes_moved(plan, task);
    operations += computing;
    bytes += moving;
    time += launch_time + overlapped(computing, byte_time * moving);
  }
};

bool has_in_order_group(const KernelFunction& function) {
  bool found = false;
  for_each_assignment(function.assignments(), [&](const AssignmentNode& node) {
    const auto* group = std::get_if<Group>(&node.action);
    found = found || (group != nullptr && group->ordering == Ordering::in_order);
  });
  return found;
}

class Inliner {
 public:
  Inliner(Plan& plan, Block& block, const Live& live_at_end, std::size_t position, double cached_bytes)
      : plan_(plan),
        cached_bytes_(cached_bytes),
        block_(block),
        live_at_end_(live_at_end),
        position_(position),
        writer_(*block[position].as<KernelTask>()) {}

  /// Returns whether the writer is no longer needed.
  bool run() {
    std::string obstacle = find_definitions();
    if (obstacle.empty()) obstacle = find_readers();
    if (obstacle.empty()) obstacle = rewrite_readers();
    if (!obstacle.empty()) {
      plan_.reasons.push_back(concat(names(), " is stored: ", obstacle));
      return false;
    }
    // From memory, about what CPUs and GPUs alike compute in the time of a byte.
    const double byte_time = 2 * bytes_moved(plan_, writer_) <= cached_bytes_ ? 1.2 : 3;
    KernelTime stored{byte_time};
    KernelTime inlined{byte_time};
    stored.add(plan_, writer_);
    for (const auto& [position, reader] : readers_) {
      stored.add(plan_, *block_[position].as<KernelTask>());
      inlined.add(plan_, reader);
    }
    const bool pays = inlined.time <= stored.time;
    const double cells = std::max(1.0, static_cast<double>(writer_.box.cells()));
    const std::int64_t operations = std::llround(inlined.operations / cells);
    plan_.reasons.push_back(concat(
        names(), pays ? " is inlined: a cell takes " : " is stored: inlined, a cell would take ", operations,
        operations == 1 ? " operation and " : " operations and ", std::llround(inlined.bytes / cells),
        " bytes in place of ", std::llround(stored.operations / cells), " and ", std::llround(stored.bytes / cells)));
    if (!pays) return false;
    for (auto& [position, reader] : readers_) block_[position].action = std::move(reader);
    return true;
  }

 private:
  [[nodiscard]] std::string names() const {
    std::string result;
    for (const FieldUse& use : writer_.function.body().fields) {
      if (use.written) result += (result.empty() ? "" : " with ") + quote(use.field.name());
    }
    return result;
  }

  [[nodiscard]] std::optional<FieldComponent> component_at(const ExprNode& load, const Index& subscripts) const {
    const Field& field = load.as<LoadOf>().field;
    if (load.as<LoadOf>().absolute || !field.options().axes.empty() || field.rank() != writer_.box.rank())
      return std::nullopt;
    return FieldComponent{plan_.number_of(field), component_number(field, std::span(subscripts).subspan(field.rank()))};
  }

  [[nodiscard]] bool is_temporary_here(const Field& field) const {
    const auto first = definitions_.lower_bound({plan_.number_of(field), 0});
    return first != definitions_.end() && first->first.first == plan_.number_of(field);
  }

  std::string find_definitions() {
    bool is_plain = !has_in_order_group(writer_.function);
    for_each_assignment(writer_.function.assignments(), [&](const AssignmentNode& node) {
      const auto* group = std::get_if<Group>(&node.action);
      if (group != nullptr && !group->condition) return;
      const auto* assign = std::get_if<Assign>(&node.action);
      const std::optional<Index> subscripts =
          assign != nullptr ? constant_subscripts(assign->target.node()) : std::nullopt;
      const std::optional<FieldComponent> component =
          subscripts ? component_at(assign->target.node(), *subscripts) : std::nullopt;
      is_plain = is_plain && component;
      if (!component) return;
      const DType type = plan_.fields[component->first].dtype;
      Expr value = cast_to(loaded_type(type), cast_to(type, assign->value));
      for (const Tag& tag : node.tags) value = value.tagged(tag);
      definitions_.emplace(*component, value);
    });
    if (writer_.reach) return "it reads at offsets that are known only at run time";
    return is_plain ? "" : "its stage is more than plain formulas for all axes";
  }

  [[nodiscard]] static bool is_among(const std::set<FieldComponent>& components, const FieldAccess& access) {
    const auto first = components.lower_bound({access.field, access.first_component});
    return first != components.end() && *first < FieldComponent{access.field, access.end_component};
  }

  std::string find_readers() {
    std::set<FieldComponent> pending;
    Effects temporaries;
    for (const auto& [component, value] : definitions_) {
      pending.insert(component);
      temporaries.reads.insert(plan_.fields[component.first].field.identity());
    }
    const Effects inputs = effects_of(plan_, block_[position_]);
    bool inputs_changed = false;
    for (std::size_t position = position_ + 1; position < block_.size() && !pending.empty(); ++position) {
      const Effects effects = effects_of(plan_, block_[position]);
      const auto* task = block_[position].as<KernelTask>();
      const bool changes_it = Effects{.writes = effects.writes}.feeds(temporaries);
      if (task == nullptr) {
        if (changes_it || Effects{.writes = effects.reads}.feeds(temporaries))
          return "a loop, a branch or a call uses it";
      } else if (std::ranges::any_of(task->accesses, [&](const FieldAccess& read) {
                   return !read.writes() && is_among(pending, read);
                 })) {
        if (inputs_changed) return "what it is computed from changes before " + task->label + " reads it";
        if ((changes_it || effects.feeds(inputs)) && has_in_order_group(task->function))
          return task->label + " changes what it is computed from";
        if (task->halo || !can_share_kernel(writer_, *task)) return task->label + " cannot take its formula";
        readers_.emplace(position, *task);
        visible_.emplace(position, pending);
      }
      for (const FieldAccess& access : task != nullptr ? task->accesses : std::vector<FieldAccess>{}) {
        if (!access.writes() || !is_among(pending, access)) continue;
        if (!overwrites(plan_, *task, access)) return task->label + " changes a part of it";
        pending.erase({access.field, access.first_component});
      }
      inputs_changed = inputs_changed || effects.feeds(inputs);
    }
    const auto is_live = [&](const FieldComponent& component) {
      return live_at_end_[component.first][component.second];
    };
    return std::ranges::any_of(pending, is_live) ? "it is read after the end of its loop or branch" : "";
  }

  std::string rewrite_readers() {
    for (auto& [position, reader] : readers_) {
      const std::set<FieldComponent>& visible = visible_.at(position);
      const auto reads = std::ranges::count_if(
          reader.accesses, [&](const FieldAccess& read) { return !read.writes() && is_among(visible, read); });
      // Neighbouring cells share much, so this bound is far above the size that comes out.
      const std::size_t at_most = reads * writer_.function.body().nodes.size() / definitions_.size();
      if (at_most > 8 * most_planned_nodes) return "its formula is too large to repeat";

      bool all_replaced = !targets_read_it(reader);
      const auto replace = [&](const Expr& expr) {
        const ExprNode& node = expr.node();
        if (node.op != Op::load || !is_temporary_here(node.as<LoadOf>().field)) return expr;
        const std::optional<Index> subscripts = constant_subscripts(node);
        const std::optional<FieldComponent> component = subscripts ? component_at(node, *subscripts) : std::nullopt;
        all_replaced = all_replaced && component;
        if (!component || !visible.contains(*component)) return expr;
        Index offsets;
        for (int axis = 0; axis < writer_.box.rank(); ++axis) offsets.push_back((*subscripts)[axis]);
        return make_expr(Op::shift, {definitions_.at(*component)}, offsets);
      };
      std::vector<Assignment> assignments = rewrite_assignments(reader.function.assignments(), replace, false);
      if (!all_replaced) return reader.label + " reads it at computed or absolute places";
      std::optional<KernelTask> rewritten = with_assignments(plan_, reader, std::move(assignments));
      if (!rewritten) return reader.label + " cannot take its formula";
      if (rewritten->function.body().nodes.size() >
          std::max(most_planned_nodes, reader.function.body().nodes.size() + writer_.function.body().nodes.size())) {
        return "its formula is too large to repeat";
      }
      reader = std::move(*rewritten);
    }
    return "";
  }

  /// Whether the temporary says where the reader stores.
  [[nodiscard]] bool targets_read_it(const KernelTask& reader) const {
    std::vector<Expr> subscripts;
    for_each_assignment(reader.function.assignments(), [&](const AssignmentNode& node) {
      std::visit(
          [&](const auto& action) {
            if constexpr (requires { action.target; })
              std::ranges::copy(action.target.node().operands, std::back_inserter(subscripts));
          },
          node.action);
    });
    return std::ranges::any_of(post_order(subscripts), [&](const Expr& expr) {
      return expr.node().op == Op::load && is_temporary_here(expr.node().as<LoadOf>().field);
    });
  }

  Plan& plan_;
  double cached_bytes_;
  Block& block_;
  const Live& live_at_end_;
  std::size_t position_;
  const KernelTask& writer_;
  Definitions definitions_;
  std::map<std::size_t, KernelTask> readers_;                // by position in the block
  std::map<std::size_t, std::set<FieldComponent>> visible_;  // the definitions that reach each
};

}  // namespace

void inline_temporaries(Plan& plan, double cached_bytes) {
  for_each_block_with_live(plan, [&](Block& block, const Live& live_at_end) {
    // From the last to the first, so that each temporary is weighed at all the offsets at which it ends up being read.
    for (std::size_t position = block.size(); position-- > 0;) {
      const auto* writer = block[position].as<KernelTask>();
      if (writer != nullptr && writer->has_inferred_box &&
          Inliner(plan, block, live_at_end, position, cached_bytes).run()) {
        block.erase(block.begin() + static_cast<std::ptrdiff_t>(position));
      }
    }
  });
}

}  // namespace weft::detail
