#include <algorithm>
#include <map>
#include <ranges>

#include "weft/plan/accesses.hpp"
#include "weft/plan/reference/passes.hpp"
#include "weft/plan/required_regions.hpp"

namespace weft::detail {
namespace {

/// A kernel runs on a box, whose corners nobody may have asked for. So more cells are loaded than count.
struct Needs {
  RequiredRegions loaded;
  RequiredRegions used;

  bool add(const Needs& other) { return std::max(loaded.require(other.loaded), used.require(other.used)); }
};

/// Past this many boxes, all the cells around them count as used.
constexpr std::size_t most_used_boxes = 16;

class TemporarySizing {
 public:
  explicit TemporarySizing(const Plan& plan) : plan_(plan) {}

  void size(Block& block, Needs& needs) {
    for (Task& task : std::views::reverse(block)) {
      std::visit([&](auto& action) { this->size(action, needs); }, task.action);
    }
  }

 private:
  /// The task's reads, for only those cells of each store that are used.
  [[nodiscard]] std::vector<FieldAccess> used_reads(const KernelTask& task, const RequiredRegions& used) const {
    std::map<const FieldAccess*, BoxSet> elements;
    for (const auto& [store, reads] : reads_by_store(plan_, task)) {
      const BoxSet cells = used.cells_to_run(*store, task.box);
      for (const Box& box : cells.size() <= most_used_boxes ? cells : *cells.bounds()) {
        for (const FieldAccess* read : reads) elements[read].add(image(read->map, box));
      }
    }
    std::vector<FieldAccess> result;
    for (const auto& [read, boxes] : elements) {
      for (const Box& box : boxes) result.emplace_back(*read).cells = box;
    }
    return result;
  }

  /// On the axes that its temporaries span, the task may run anywhere.
  static Box possible_cells(const KernelTask& task) {
    Box cells = task.box;
    for (const FieldAccess& store : task.accesses) {
      for (const AxisAccess& along : store.writes() ? store.map : AccessMap())
        cells = with_range(cells, along.axis, -2 * limits::coordinate, 2 * limits::coordinate);
    }
    return cells;
  }

  void size(KernelTask& task, Needs& needs) const {
    if (task.has_inferred_box) {
      const std::optional<Box> box = needs.loaded.cells_to_run(task, possible_cells(task));
      task.unread = !box;
      if (!box) return;
      task.box = *box;
      find_accesses(plan_, task);
      task.needed_reads = used_reads(task, needs.used);
    }
    needs.loaded.step_back(task, std::array{task.box});
    needs.used.satisfy(task, task.box);
    for (const FieldAccess& read : task.has_inferred_box ? task.needed_reads : task.accesses) {
      if (!read.writes() && !task.box.empty()) needs.used.require(read, read.cells);
    }
  }

  void size(CallTask& call, Needs& needs) const {
    for (const int number : call.reads) {
      const FieldPlan& field = plan_.fields[number];
      for (RequiredRegions* regions : {&needs.loaded, &needs.used})
        regions->require({.field = number, .end_component = field.components()}, field.interior);
    }
  }

  /// A need that still grows after a second iteration cannot be met, and `check_temporaries` says so.
  void size(LoopTask& loop, Needs& needs) {
    constexpr int most_growths = 4;
    // A loop that is visited again knows what it carries, so nested loops do not multiply their visits.
    auto& [carried, growths] = loops_.try_emplace(&loop, needs, 0).first->second;
    carried.add(needs);
    size(loop.body, needs = carried);
    if (carried.add(needs) && ++growths <= most_growths) size(loop.body, needs = carried);
  }

  void size(BranchTask& branch, Needs& needs) {
    Needs otherwise = needs;
    size(branch.then, needs);
    size(branch.otherwise, otherwise);
    needs.add(otherwise);
  }

  void size(auto& /*other*/, Needs& /*needs*/) const {}

  const Plan& plan_;
  std::map<const LoopTask*, std::pair<Needs, int>> loops_;
};

void drop_unread(Block& block) {
  std::erase_if(block,
                [](const Task& task) { return task.as<KernelTask>() != nullptr && task.as<KernelTask>()->unread; });
  for (Task& task : block) for_each_block(task, drop_unread);
}

}  // namespace

void size_temporaries(Plan& plan) {
  const RequiredRegions none(plan, [&](int number, const Box& elements) {
    const FieldPlan& field = plan.fields[number];
    return field.has_inferred_bounds() ? BoxSet(cells_to_compute(field, elements)) : BoxSet();
  });
  Needs needs{none, none};
  TemporarySizing(plan).size(plan.reference, needs);
  drop_unread(plan.reference);
}

}  // namespace weft::detail
