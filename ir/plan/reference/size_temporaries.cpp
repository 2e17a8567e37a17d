#include <algorithm>
#include <map>
#include <ranges>

#include "weft/ir/plan/boxes.hpp"
#include "weft/ir/plan/contacts.hpp"
#include "weft/ir/plan/reference/passes.hpp"

namespace weft::detail {
namespace {

/// For each field and component, a box around the cells that later tasks read.
using Needs = std::map<std::pair<int, int>, Box>;

void add_need(Needs& needs, int field, int component, const Box& cells) {
  const auto [entry, is_new] = needs.try_emplace({field, component}, cells);
  if (!is_new) entry->second = hull(entry->second, cells);
}

void add_needs(Needs& needs, const Needs& more) {
  for (const auto& [key, cells] : more) add_need(needs, key.first, key.second, cells);
}

class TemporarySizing {
 public:
  explicit TemporarySizing(const Plan& plan) : plan_(plan) {}

  void size(Block& block, Needs& needs) const {
    for (Task& task : std::views::reverse(block)) {
      std::visit([&](auto& action) { this->size(action, needs); }, task.action);
    }
  }

 private:
  [[nodiscard]] std::optional<Box> needed_box(const KernelTask& task, const Needs& needs) const {
    std::optional<Box> box;
    for (const Contact& contact : task.contacts) {
      for (int component = contact.first_component; contact.writes() && component < contact.end_component;
           ++component) {
        const auto need = needs.find({contact.field, component});
        if (need == needs.end()) continue;
        const Box cells = along_kernel(need->second, plan_.fields[contact.field].field, task.box.rank());
        box = box ? hull(*box, cells) : cells;
      }
    }
    return box;
  }

  void size(KernelTask& task, Needs& needs) const {
    if (task.elastic) {
      const std::optional<Box> box = needed_box(task, needs);
      task.unread = !box;
      if (!box) return;
      task.box = *box;
      find_contacts(plan_, task);
    }
    for (const Contact& contact : task.contacts) {
      const auto need = needs.find({contact.field, contact.first_component});
      if (contact.mode == Mode::must_write && need != needs.end() && contact.cells.contains(need->second))
        needs.erase(need);
    }
    for (const Contact& contact : task.contacts) {
      if (contact.writes() || !plan_.fields[contact.field].is_elastic() || task.box.empty()) continue;
      for (int component = contact.first_component; component < contact.end_component; ++component) {
        add_need(needs, contact.field, component, contact.cells);
      }
    }
  }

  void size(CallTask& call, Needs& needs) const {
    for (const int number : call.reads) {
      const FieldPlan& field = plan_.fields[number];
      for (int component = 0; field.is_elastic() && component < field.components(); ++component) {
        add_need(needs, number, component, field.interior);
      }
    }
  }

  /// A need that still grows after a second pass cannot be met, and `check_temporaries` says so.
  void size(LoopTask& loop, Needs& needs) const {
    Needs next_pass = needs;
    size(loop.body, next_pass);
    add_needs(needs, next_pass);
    size(loop.body, needs);
  }

  void size(BranchTask& branch, Needs& needs) const {
    Needs otherwise = needs;
    size(branch.then, needs);
    size(branch.otherwise, otherwise);
    add_needs(needs, otherwise);
  }

  void size(auto& /*other*/, Needs& /*needs*/) const {}

  const Plan& plan_;
};

void drop_unread(Block& block) {
  std::erase_if(block,
                [](const Task& task) { return task.as<KernelTask>() != nullptr && task.as<KernelTask>()->unread; });
  for (Task& task : block) for_each_block(task, drop_unread);
}

}  // namespace

void size_temporaries(Plan& plan) {
  Needs needs;
  TemporarySizing(plan).size(plan.reference, needs);
  drop_unread(plan.reference);
}

}  // namespace weft::detail
