#include <algorithm>
#include <map>
#include <ranges>

#include "weft/plan/boxes.hpp"
#include "weft/plan/contacts.hpp"
#include "weft/plan/reference/passes.hpp"

namespace weft::detail {
namespace {

struct Need {
  Box computed{};           ///< around the cells that later tasks read
  std::vector<Box> used{};  ///< those among them whose values count: a box has corners that nobody asked for

  void use(const Box& cells) {
    constexpr std::size_t most_boxes = 16;
    add_new(used, cells);
    if (used.size() > most_boxes) used = {computed};
  }
};

/// By field and component.
using Needs = std::map<std::pair<int, int>, Need>;

Need& add_need(Needs& needs, int field, int component, const Box& cells) {
  Need& need = needs.try_emplace({field, component}, Need{cells}).first->second;
  need.computed = hull(need.computed, cells);
  return need;
}

void add_needs(Needs& needs, const Needs& more) {
  for (const auto& [key, other] : more) {
    Need& need = add_need(needs, key.first, key.second, other.computed);
    for (const Box& cells : other.used) need.use(cells);
  }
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
        const Box cells = along_kernel(need->second.computed, plan_.fields[contact.field].field, task.box.rank());
        box = box ? hull(*box, cells) : cells;
      }
    }
    return box;
  }

  /// The reads of an elastic task, for only those cells of each store that are used.
  [[nodiscard]] std::vector<Contact> used_reads(const KernelTask& task, const Needs& needs) const {
    std::map<const Contact*, std::vector<Box>> cells;
    for (const auto& [store, reads] : reads_by_store(plan_, task)) {
      for (int component = store->first_component; component < store->end_component; ++component) {
        const auto need = needs.find({store->field, component});
        for (const Box& used : need != needs.end() ? need->second.used : std::vector<Box>{}) {
          const Box box = cells_touching(task.box, plan_.fields[store->field].field, *store->offset, used);
          for (const Contact* read : reads) {
            const Field& field = plan_.fields[read->field].field;
            add_new(cells[read], read->offset ? moved(along_field(box, field), *read->offset) : read->cells);
          }
        }
      }
    }
    std::vector<Contact> result;
    for (const auto& [read, boxes] : cells) {
      for (const Box& box : boxes) result.emplace_back(*read).cells = box;
    }
    return result;
  }

  void size(KernelTask& task, Needs& needs) const {
    if (task.elastic) {
      const std::optional<Box> box = needed_box(task, needs);
      task.unread = !box;
      if (!box) return;
      task.box = *box;
      find_contacts(plan_, task);
      task.needed_reads = used_reads(task, needs);
    }
    for (const Contact& contact : task.contacts) {
      const auto need = needs.find({contact.field, contact.first_component});
      if (contact.mode == Mode::must_write && need != needs.end() && contact.cells.contains(need->second.computed))
        needs.erase(need);
    }
    const auto for_each_need = [&](const std::vector<Contact>& contacts, const auto& visit) {
      for (const Contact& contact : contacts) {
        const FieldPlan& field = plan_.fields[contact.field];
        if (contact.writes() || !field.is_elastic() || task.box.empty()) continue;
        const Box cells = cells_to_compute(field, contact.cells);
        for (int component = contact.first_component; component < contact.end_component; ++component)
          visit(add_need(needs, contact.field, component, cells), cells);
      }
    };
    for_each_need(task.contacts, [](Need& /*need*/, const Box& /*cells*/) {});
    for_each_need(task.elastic ? task.needed_reads : task.contacts,
                  [](Need& need, const Box& cells) { need.use(cells); });
  }

  void size(CallTask& call, Needs& needs) const {
    for (const int number : call.reads) {
      const FieldPlan& field = plan_.fields[number];
      for (int component = 0; field.is_elastic() && component < field.components(); ++component) {
        add_need(needs, number, component, field.interior).use(field.interior);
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
