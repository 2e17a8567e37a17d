#include <algorithm>
#include <map>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/reference/passes.hpp"

namespace weft::detail {
namespace {

/// For each temporary and component, the boxes that this step is sure to have written.
using Written = std::map<std::pair<int, int>, BoxSet>;

class TemporaryCheck {
 public:
  explicit TemporaryCheck(const Plan& plan) : plan_(plan) {}

  void check(const Block& block, Written& written) const {
    for (const Task& task : block) std::visit([&](const auto& action) { this->check(action, written); }, task.action);
  }

 private:
  void require(int number, int first, int end, const Box& cells, const std::string& reader, Written& written) const {
    const FieldPlan& field = plan_.fields[number];
    // The ghosts of a temporary with fixed bounds are tracked like those of any other field.
    const Box needed = field.has_fixed_bounds ? intersection(cells, field.interior) : cells;
    for (int component = first; field.is_temporary() && component < end; ++component) {
      const BoxSet& boxes = written[{number, component}];
      if (boxes.contains(needed)) continue;
      fail(reader, " reads the temporary ", quote(field.field.name()),
           field.components() > 1 ? concat(", component ", component, ",") : "", " in ", needed,
           ", where it is undefined: ",
           boxes.empty()
               ? "no earlier statement of the step is sure to write it"
               : concat("earlier statements write only ", *boxes.begin(), boxes.size() > 1 ? " and the like" : ""),
           "; write all of it first, in a statement of its own, or declare it as a plain Field");
    }
  }

  /// The part of a read that does not come from earlier cells of the same sweep.
  static Box from_before(const KernelTask& task, const FieldAccess& read, const Field& field) {
    const std::optional<Sweep>& sweep = task.function.config().sweep;
    const auto is_source = [&](const FieldAccess& store) {
      return store.mode == Mode::must_write && store.field == read.field &&
             store.first_component == read.first_component && store.end_component == read.end_component;
    };
    const auto store = std::ranges::find_if(task.accesses, is_source);
    if (!sweep || !read.offset || store == task.accesses.end() || !field.options().axes.empty()) return read.cells;
    const int axis = sweep->axis;
    const std::int64_t behind = ((*store->offset)[axis] - (*read.offset)[axis]) * (sweep->backward ? -1 : 1);
    if (behind <= 0) return read.cells;
    return intersection(
        read.cells, sweep->backward ? with_range(read.cells, axis, store->cells.upper[axis], read.cells.upper[axis])
                                    : with_range(read.cells, axis, read.cells.lower[axis], store->cells.lower[axis]));
  }

  void check(const KernelTask& task, Written& written) const {
    if (task.box.empty()) return;
    for (const FieldAccess& access : task.accesses) {
      const FieldPlan& field = plan_.fields[access.field];
      if (access.writes() || !field.is_temporary()) continue;
      const Box cells = from_before(task, access, field.field);
      require(access.field, access.first_component, access.end_component,
              std::ranges::count(task.rings, access.field) > 0 ? cells_to_compute(field, cells) : cells, task.label,
              written);
    }
    for (const FieldAccess& access : task.accesses) {
      if (access.mode != Mode::must_write || !plan_.fields[access.field].is_temporary()) continue;
      written[{access.field, access.first_component}].add(access.cells);
    }
  }

  void require_whole(int number, const std::string& reader, Written& written) const {
    require(number, 0, plan_.fields[number].components(), plan_.fields[number].interior, reader, written);
  }

  void check(const RotateTask& rotate, Written& written) const {
    for (const int number : rotate.fields) require_whole(number, "a swap", written);
  }

  void check(const CallTask& call, Written& written) const {
    for (const int number : call.reads) require_whole(number, "the call " + quote(call.call.name), written);
    for (const int number : call.writes) {
      const FieldPlan& field = plan_.fields[number];
      for (int component = 0; field.is_temporary() && component < field.components(); ++component) {
        written[{number, component}].add(field.interior);
      }
    }
  }

  void check(const LoopTask& loop, Written& written) const { check(loop.body, written); }

  void check(const BranchTask& branch, Written& written) const {
    Written otherwise = written;
    check(branch.then, written);
    check(branch.otherwise, otherwise);
    for (auto& [key, boxes] : written) boxes = intersection(boxes, otherwise[key]);
  }

  void check(const auto& /*other*/, Written& /*written*/) const {}

  const Plan& plan_;
};

}  // namespace

void check_temporaries(const Plan& plan) {
  Written written;
  TemporaryCheck(plan).check(plan.reference, written);
}

}  // namespace weft::detail
