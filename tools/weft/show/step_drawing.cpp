// The step graph for Graphviz. Its nodes are the statements, inside a box for each fused kernel and for each chain of
// tiles. An edge has the names of the fields and symbols that pass along it.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "tools/weft/show/forms.hpp"
#include "weft/ir/program/stage_function.hpp"
#include "weft/plan/graph/step_graph.hpp"
#include "weft/plan/stage_names.hpp"

namespace weft::tool {
namespace {

using detail::KernelTask;
using detail::Task;
using detail::Version;

class StepDrawing {
 public:
  explicit StepDrawing(const detail::Plan& plan) : plan_(plan), written_(plan) {
    written_.step = written_.reference;
    detail::connect(written_);
    for (const Task& task : written_.step) detail::for_each_node(task, [&](const Task& node) { add_node(node); });
  }

  std::string text() && {
    text_ = "digraph step {\n  node [shape=box];\n";
    draw_groups(plan_.step, "  ");
    for (const Task* task : tasks_) {
      const auto* kernel = task->as<KernelTask>();
      if (kernel == nullptr) {
        declare(node_of_.at(task), scalar_name(*task->as<detail::ScalarTask>()), ", shape=diamond", "  ");
      } else {
        declare(node_of_.at(task), kernel->name + " (not run)", ", style=dotted", "  ");
      }
    }
    for (const Task* task : tasks_) {
      for (const Version version : task->inputs) connect(version, node_of_.at(task), true);
    }
    for (const Task& task : written_.step) detail::for_each_node(task, [&](const Task& node) { add_condition(node); });
    for (const Version version : written_.results) add_result(version);
    for (const auto& [ends, names] : edges_) {
      const std::string label = fmt::to_string(fmt::join(names, ", "));
      text_ += concat("  ", ends.first, " -> ", ends.second,
                      swaps_.contains(ends) ? " [style=dashed, label=swap]"
                      : label.empty()       ? ""
                                            : " [label=" + graphviz_string(label) + "]",
                      ";\n");
    }
    return text_ + "}\n";
  }

 private:
  static std::string scalar_name(const detail::ScalarTask& task) {
    return detail::is_own_symbol(task.symbol) ? "condition" : task.symbol.name();
  }

  /// The faces of one boundary statement are one node.
  void add_node(const Task& task) {
    const auto* kernel = task.as<KernelTask>();
    if (kernel == nullptr && task.as<detail::ScalarTask>() == nullptr) return;
    const KernelTask* before = tasks_.empty() ? nullptr : tasks_.back()->as<KernelTask>();
    const bool continues =
        kernel != nullptr && before != nullptr && kernel->boundary && kernel->boundary == before->boundary;
    node_of_[&task] = continues ? node_of_.at(tasks_.back()) : concat('s', tasks_.size());
    tasks_.push_back(&task);
    if (kernel != nullptr) stages_.push_back(&task);
    for (const Version version : task.outputs) producers_[version] = &task;
  }

  void declare(const std::string& node, const std::string& label, std::string_view style, const std::string& indent) {
    if (declared_.insert(node).second) text_ += concat(indent, node, " [label=", graphviz_string(label), style, "];\n");
  }

  void open_group(const std::string& label, std::string_view style, const std::string& indent) {
    text_ += concat(indent, "subgraph cluster_", ++groups_, " {\n", indent, "  label=", graphviz_string(label), "; ",
                    style, ";\n");
  }

  /// A stage that several kernels compute for themselves is drawn in the first, and named in the labels of all.
  void draw_kernel(const KernelTask& kernel, const std::string& indent) {
    std::set<std::string> inlined;
    for (const int field : kernel.inlined) inlined.insert(plan_.fields[field].field.name());
    const bool is_fused = kernel.stages.size() > 1;
    if (is_fused) {
      open_group(fmt::format("kernel {}{}{}", detail::kernel_name(plan_, kernel), inlined.empty() ? "" : ", inlines ",
                             fmt::join(inlined, ", ")),
                 R"(style=filled; fillcolor="#dce9f5")", indent);
    }
    for (const int number : kernel.stages) {
      const KernelTask& stage = *stages_[number]->as<KernelTask>();
      const bool is_inlined = is_fused && std::ranges::any_of(stage.accesses, [&](const detail::FieldAccess& access) {
                                return access.writes() && kernel.inlined.contains(access.field);
                              });
      declare(node_of_.at(stages_[number]), stage.name, is_inlined ? ", style=dashed" : "",
              is_fused ? indent + "  " : indent);
    }
    if (is_fused) text_ += indent + "}\n";
  }

  static std::string title_of(const Task& task) {
    if (const auto* loop = task.as<detail::LoopTask>())
      return concat(loop->until ? "at most " : "", loop->count, " times");
    if (task.as<detail::BranchTask>() != nullptr) return "on a condition";
    const auto* tiled = task.as<detail::TiledTask>();
    if (tiled == nullptr || tiled->is_set_aside()) return "";
    const detail::Schedule& schedule = tiled->schedule;
    return concat(schedule.memory == detail::TileMemory::shared ? "one kernel, in " : "", "tiles of ", schedule.shape,
                  schedule.steps() > 1 ? concat(", ", schedule.steps(), " steps in a pass") : "");
  }

  void draw_groups(const detail::Block& block, const std::string& indent) {
    for (const Task& task : block) {
      if (const auto* kernel = task.as<KernelTask>()) draw_kernel(*kernel, indent);
      const std::string title = title_of(task);
      const std::string inner = title.empty() ? indent : indent + "  ";
      if (!title.empty()) open_group(title, "style=rounded", indent);
      if (const auto* tiled = task.as<detail::TiledTask>()) {
        if (!tiled->is_set_aside()) draw_groups(tiled->opening, inner);
        draw_groups(tiled->is_set_aside() ? tiled->alone : tiled->body, inner);
      } else {
        detail::for_each_block(task, [&](const detail::Block& body) { draw_groups(body, inner); });
      }
      if (!title.empty()) text_ += indent + "}\n";
    }
  }

  /// The name of a symbol is known only to the task that sets it.
  [[nodiscard]] std::string name_of(Version version) const {
    const detail::Variable& variable = written_.versions[version].variable;
    if (variable.is_field()) return written_.fields[variable.field].field.name();
    const auto producer = producers_.find(version);
    const auto* kernel = producer != producers_.end() ? producer->second->as<KernelTask>() : nullptr;
    return kernel != nullptr && kernel->function.body().stores.empty() ? kernel->name : "";
  }

  /// The versions that tasks compute or that the step starts with, which this one may be.
  [[nodiscard]] std::set<Version> origins_of(Version version) const {
    std::set<Version> seen{version}, origins;
    for (std::vector<Version> pending{version}; !pending.empty();) {
      const Version next = pending.back();
      pending.pop_back();
      const detail::VersionPlan& entry = written_.versions[next];
      if (producers_.contains(next) || entry.is_initial) origins.insert(next);
      if (producers_.contains(next)) continue;
      for (const Version source : entry.sources) {
        if (seen.insert(source).second) pending.push_back(source);
      }
    }
    return origins;
  }

  [[nodiscard]] bool is_users_field(const detail::Variable& variable) const {
    return variable.is_field() && !written_.fields[variable.field].contents &&
           !detail::is_own_symbol(Symbol(written_.fields[variable.field].field.name()));
  }

  void connect(Version version, const std::string& reader, bool is_labelled) {
    for (const Version origin : origins_of(version)) {
      const detail::Variable& variable = written_.versions[origin].variable;
      const auto producer = producers_.find(origin);
      if (producer == producers_.end() && !is_users_field(variable)) continue;
      const std::string from =
          producer != producers_.end() ? node_of_.at(producer->second) : concat("in", variable.field);
      if (producer == producers_.end()) declare(from, name_of(origin), ", shape=ellipse", "  ");
      if (from == reader) continue;
      std::set<std::string>& names = edges_[{from, reader}];
      if (is_labelled && producer != producers_.end() && !name_of(origin).empty()) names.insert(name_of(origin));
      if (!is_labelled && variable.field != written_.versions[version].variable.field) swaps_.insert({from, reader});
    }
  }

  /// A branch's condition leads to the statements that it decides on.
  void add_condition(const Task& task) {
    if (task.as<detail::BranchTask>() == nullptr) return;
    for (const Version version : task.inputs) {
      const auto producer = producers_.find(version);
      const auto* scalar = producer != producers_.end() ? producer->second->as<detail::ScalarTask>() : nullptr;
      if (scalar == nullptr || !scalar->symbol.same_as(task.as<detail::BranchTask>()->condition)) continue;
      detail::for_each_node(task, [&](const Task& inner) {
        if (node_of_.contains(&inner)) connect(version, node_of_.at(&inner), true);
      });
    }
  }

  void add_result(Version version) {
    const detail::VersionPlan& entry = written_.versions[version];
    if (entry.is_initial || !is_users_field(entry.variable)) return;
    const std::string node = concat("out", entry.variable.field);
    declare(node, name_of(version), ", shape=ellipse, style=bold", "  ");
    connect(version, node, false);
  }

  const detail::Plan& plan_;
  detail::Plan written_;  // whose step is the reference
  std::vector<const Task*> tasks_;
  std::vector<const Task*> stages_;
  std::map<const Task*, std::string> node_of_;
  std::map<Version, const Task*> producers_;
  std::set<std::string> declared_;
  std::map<std::pair<std::string, std::string>, std::set<std::string>> edges_;
  std::set<std::pair<std::string, std::string>> swaps_;
  std::string text_;
  int groups_ = 0;
};

}  // namespace

std::string graph_of(const detail::Plan& plan) { return StepDrawing(plan).text(); }

}  // namespace weft::tool
