#include "weft/plan/print_plan.hpp"

#include <ostream>
#include <set>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/stage_function.hpp"
#include "weft/plan/plan.hpp"
#include "weft/plan/ranks/traffic.hpp"

namespace weft::detail {
namespace {

class PlanPrinter {
 public:
  PlanPrinter(std::ostream& out, const Plan& plan) : out_(out), plan_(plan) {}

  void print(const FieldPlan& field, int number) {
    if (field.contents) return;
    out_ << "  " << name(number) << ": ";
    if (field.storage == Storage::none) {
      out_ << "not stored\n";
      return;
    }
    out_ << field.dtype << ' ' << field.interior;
    if (field.part != field.interior) out_ << ", here " << field.part;
    if (field.components() > 1) out_ << ", components " << field.field.options().components;
    if (!is_zero(field.ghost)) out_ << ", ghost " << field.ghost;
    if (field.halo != field.ghost) out_ << ", halo " << field.halo;
    if (field.storage == Storage::scratch) out_ << ", one tile for each thread";
    if (field.owner != number) out_ << ", in the array of " << name(field.owner);
    out_ << '\n';
  }

  void print(const Block& block) {
    indent_ += "  ";
    for (const Task& task : block) std::visit([&](const auto& action) { print(action); }, task.action);
    indent_.resize(indent_.size() - 2);
  }

 private:
  [[nodiscard]] std::string name(int field) const { return quote(plan_.fields[field].field.name()); }

  void print(const KernelTask& task) {
    const CreateKernelConfig& config = task.function.config();
    out_ << indent_ << task.label;
    if (task.box.rank() > 0) out_ << (task.dense ? " on " : " within ") << task.box;
    if (config.sweep)
      out_ << (config.sweep->backward ? ", backward" : ", forward") << " along axis " << config.sweep->axis;
    for (const Tag& tag : task.function.tags()) out_ << " #" << tag;
    out_ << '\n';
  }

  void print(const ScalarTask& task) {
    out_ << indent_ << (is_own_symbol(task.symbol) ? "the condition" : "the scalar " + quote(task.symbol.name()))
         << '\n';
  }

  void print(const RotateTask& task) {
    out_ << indent_ << (task.fields.size() == 2 ? "swap" : "rotate");
    for (const int field : task.fields) out_ << ' ' << name(field);
    out_ << '\n';
  }

  void print(const CallTask& task) { out_ << indent_ << "call " << quote(task.call.name) << '\n'; }

  void print(const RankTask& task) {
    constexpr std::array verbs{"remember ", "clear ", "send ", "progress on ", "receive "};
    out_ << indent_ << verbs.at(static_cast<int>(task.kind)) << task.exchange->label;
    if (task.kind == RankTask::Kind::send) {
      const auto [messages, bytes] = traffic_of(plan_, *task.exchange);
      out_ << ": " << bytes << " bytes in " << messages << (messages == 1 ? " message" : " messages");
    }
    out_ << '\n';
  }

  void print(const LoopTask& loop) {
    out_ << indent_ << "repeat " << (loop.until ? "until the condition holds, at most " : "") << loop.count
         << (loop.count == 1 ? " time:\n" : " times:\n");
    print(loop.body);
  }

  void print(const BranchTask& branch) {
    out_ << indent_ << "if the condition holds:\n";
    print(branch.then);
    if (branch.otherwise.empty()) return;
    out_ << indent_ << "otherwise:\n";
    print(branch.otherwise);
  }

  void print(const QueuedTask& queued) {
    out_ << indent_ << "as a graph";
    const char* separator = ", with these on the device: ";
    for (const SymbolPlan& entry : queued.symbols) {
      if (!is_own_symbol(entry.symbol)) out_ << std::exchange(separator, ", ") << quote(entry.symbol.name());
    }
    out_ << ":\n";
    print(queued.body);
  }

  void print(const TiledTask& tiled) {
    if (!tiled.opening.empty()) {
      out_ << indent_ << "before each pass, to fill the deep halos:\n";
      print(tiled.opening);
    }
    constexpr std::array ways{"in skewed tiles of ", "as one kernel, in overlapping tiles of ",
                              "as one kernel, in columns of ", "streamed from the host in blocks of "};
    const std::size_t way = tiled.on_gpu.index();
    out_ << indent_ << (way == 0 && tiled.independent ? "in independent tiles of " : ways.at(way)) << tiled.shape;
    if (tiled.steps() > 1) out_ << ", up to " << tiled.steps() << " steps in a pass";
    out_ << ":\n";
    print(tiled.body);
  }

  std::ostream& out_;
  const Plan& plan_;
  std::string indent_;
};

}  // namespace

std::ostream& operator<<(std::ostream& out, const Plan& plan) {
  PlanPrinter printer(out, plan);
  out << "fields:\n";
  for (int number = 0; number < std::ssize(plan.fields); ++number) printer.print(plan.fields[number], number);
  if (!plan.opening.empty()) out << "before each run:\n";
  printer.print(plan.opening);
  out << "each step:\n";
  printer.print(plan.step);
  if (!plan.closing.empty()) out << "after each run:\n";
  printer.print(plan.closing);
  if (!plan.reasons.empty()) out << "reasons:\n";
  std::set<std::string_view> given;
  for (const std::string& reason : plan.reasons) {
    if (given.insert(reason).second) out << "  " << reason << '\n';
  }
  return out;
}

}  // namespace weft::detail
