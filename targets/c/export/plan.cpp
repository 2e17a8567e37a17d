// K_plan: the steps of check_call, in its order.
#include <algorithm>
#include <bit>
#include <functional>

#include "weft/ir/call/element_access.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/printer.hpp"
#include "weft/targets/c/export/frame.hpp"

namespace weft::detail {
namespace {

class PlanPrinter {
 public:
  PlanPrinter(ExportUnit& unit, const ScalarPrinter& scalars, SourceWriter& out)
      : unit_(unit), body_(unit.body()), scalars_(scalars), out_(out) {}

  void print() {
    out_.line("/* Returns -1 if there are no cells. `host` holds the index lists where the host can read them. */");
    out_.open("static int {}(const weft_buffer* b, void* const* host, const weft_box* box, void** scratch, {}* call)",
              unit_.name("plan"), unit_.name("call"));
    declare_variables();
    print_frame(unit_, scalars_, out_);
    set_bounds(true);
    slice_cells();
    set_bounds(false);
    for (const Requirement& requirement : body_.requirements) {
      if (requirement.even_if_empty) check_requirement(requirement);
    }
    leave_if_empty();
    // A later check may read the index list, so loads go in the order in which they depend on each other.
    std::vector<ElementAccess> accesses = element_accesses(body_);
    std::ranges::stable_partition(accesses, [](const ElementAccess& access) { return access.store == nullptr; });
    for (const ElementAccess& access : accesses) {
      for (int d = 0; d < std::ssize(access.place->subscripts); ++d) check_index(access, d);
    }
    for (const Requirement& requirement : body_.requirements) {
      if (!requirement.even_if_empty) check_requirement(requirement);
    }
    for (const int field : body_.unproved_races) check_collisions(field);
    out_.line("return 0;");
    out_.close();
  }

 private:
  using Visit = std::function<void(const CellPrinter&)>;

  void declare_variables() {
    out_.line("i64 *const lower = call->lower, *const upper = call->upper;");
    for (int field = 0; field < std::ssize(body_.fields); ++field) {
      const std::string type = unit_.pointer_type(field);
      out_.line("{0} const {1} = ({0})host[{2}];", type, pointer_name(body_, field), field);
      out_.line("call->{} = ({})b[{}].data;", pointer_name(body_, field), type, field);
      out_.line("const u64 {0} = call->{0} = weft_base(&b[{1}]);", base_name(field), field);
      for (int d = 0; d < unit_.dimensions(field); ++d) {
        out_.line("const u64 {0} = call->{0} = (u64)b[{1}].stride[{2}];", stride_name(field, d), field, d);
      }
    }
    for (int input = 0; input < std::ssize(body_.inputs); ++input) {
      out_.line("{0} {1} = call->{1};", scalars_.prelude().value_type(body_.inputs[input].type),
                input_name(body_, input));
    }
  }

  /// Gives the inputs that are bounds their values: all while `lower` and `upper` are the frame, and later the cells'.
  void set_bounds(bool of_frame) {
    using Kind = Input::Kind;
    for (int number = 0; number < std::ssize(body_.inputs); ++number) {
      const Input& input = body_.inputs[number];
      const bool of_cells = input.kind == Kind::watched_lower || input.kind == Kind::watched_upper;
      if (input.kind == Kind::symbol || of_cells == of_frame) continue;
      if (input.kind == Kind::report_address) {
        out_.line("call->{0} = {0} = 1;", input_name(body_, number));  // none is used, but null would mute the checks
        continue;
      }
      const bool of_array = input.kind == Kind::array_lower || input.kind == Kind::array_upper;
      const bool above =
          input.kind == Kind::frame_upper || input.kind == Kind::array_upper || input.kind == Kind::watched_upper;
      out_.line("call->{0} = {0} = {1}{2}[{3}];", input_name(body_, number),
                of_array ? concat("b[", input.field, "].") : "", above ? "upper" : "lower", input.axis);
    }
  }

  void slice_cells() {
    out_.open_scope();
    CellPrinter cell(body_, addressing_, scalars_, out_);
    for (int axis = 0; axis < body_.rank; ++axis) {
      const auto [start, stop, step] = body_.ranges[axis];
      const bool fixed = body_.range_varies(axis) == 0;
      if (fixed) {
        cell.evaluate(std::array{start, stop});
        out_.line("lower[{0}] = {1}, upper[{0}] = {2};", axis, cell.value(start), cell.value(stop));
      }
      out_.line(
          "if (box) lower[{0}] = weft_most(lower[{0}], box->lower[{0}]), "
          "upper[{0}] = weft_least(upper[{0}], box->upper[{0}]);",
          axis);
      if (!fixed || step == 1) continue;
      out_.line("lower[{0}] += ({1} - (lower[{0}] - {2}) % {1}) % {1};", axis, step, cell.value(start));
      out_.line("if (lower[{0}] < upper[{0}]) upper[{0}] -= (upper[{0}] - lower[{0}] - 1) % {1};", axis, step);
    }
    out_.close();
  }

  void leave_if_empty() {
    const auto any_empty = [&](Varies axes) {
      std::string test;
      for (int axis = 0; axis < body_.rank; ++axis) {
        if ((axes & with_axis(axis)) != 0)
          test += fmt::format("{0}lower[{1}] >= upper[{1}]", test.empty() ? "" : " || ", axis);
      }
      return test.empty() ? "0" : test;
    };
    out_.open("if ({})", any_empty(with_any_axis));
    for (const Store& store : body_.stores) {
      if (!body_.reduces_into_field) break;
      const Place& place = body_.places[store.place];
      out_.line("if (!({})) return {};", any_empty(body_.varies(place)),
                unit_.status("field " + unit_.field_name(place.field) + " would receive a reduction over no cells"));
    }
    out_.line("return -1;");
    out_.close();
  }

  /// Prints `visit` within loops over each cell and binding in which the roots may differ.
  void for_each_case(std::span<const NodeId> roots, Varies relevant, int lowest_axis, const Visit& visit) {
    for (const NodeId root : roots) relevant |= body_.varies(root);
    for (int axis = lowest_axis; axis < body_.rank; ++axis) relevant |= body_.range_varies(axis);
    out_.open_scope();
    CellPrinter cell(body_, addressing_, scalars_, out_);
    for (int axis = body_.rank - 1; axis >= lowest_axis; --axis) {
      print_axis_range(body_, axis, cell, out_);
      const std::string count = concat("count", axis);
      open_axis_loop(body_, axis, "0", (relevant & with_axis(axis)) != 0 ? count : "weft_least(" + count + ", 1)",
                     out_);
    }
    cell.evaluate(roots);
    const std::vector<NodeId> indices = free_indices(body_, roots);
    for (const NodeId index : indices) {
      out_.open("for (i64 {0} = {1}; {0} < {2}; ++{0})", cell.value(index), cell.value(body_[index].operands[0]),
                cell.value(body_[index].operands[1]));
      for (const NodeId id : nodes_at_level(body_, roots, body_[index].index())) cell.print_node(id);
    }
    visit(cell);
    out_.close(1 + body_.rank - lowest_axis + static_cast<int>(indices.size()));
  }

  void check_requirement(const Requirement& requirement) {
    const Varies axes = body_.varies(requirement.holds) & with_any_axis;
    const int lowest_axis = requirement.even_if_empty ? std::min(std::countr_zero(axes), body_.rank) : 0;
    for_each_case(std::array{requirement.holds}, 0, lowest_axis, [&](const CellPrinter& cell) {
      out_.line("if (!{}) return {};", cell.value(requirement.holds),
                unit_.status("expected that " + requirement.description + ", but that is not so"));
    });
  }

  /// The subscript in unsigned arithmetic, with the coordinates that `coordinate` names.
  [[nodiscard]] std::string index_text(const Subscript& subscript, const CellPrinter& cell,
                                       const std::function<std::string(int)>& coordinate) const {
    std::string text = "(u64)" + scalars_.literal(subscript.offset);
    if (subscript.dynamic != no_node) text += " + (u64)" + cell.value(subscript.dynamic);
    for (int axis = 0; axis < body_.rank; ++axis) {
      const std::int64_t scale = subscript.scale[axis];
      if (scale != 0)
        text += concat(" + (u64)", coordinate(axis), scale == 1 ? "" : " * (u64)" + scalars_.literal(scale));
    }
    return "(i64)(" + text + ")";
  }

  [[nodiscard]] std::string index_in_cell(const Subscript& subscript, const CellPrinter& cell) const {
    return index_text(subscript, cell, [](int axis) { return concat('c', axis); });
  }

  void check_index(const ElementAccess& access, int dimension) {
    const int field = access.place->field;
    const Subscript& subscript = access.place->subscripts[dimension];
    if (!checked_.emplace(field, dimension, subscript, access.condition).second) return;
    const int status = unit_.status(concat(
        describe(body_, *access.place), " is ", access.store != nullptr ? "written" : "read", " outside the array for ",
        unit_.field_name(field), "; give the array more cells or ghost layers, or run on fewer cells"));
    const std::string below = fmt::format("b[{}].lower[{}]", field, dimension);
    const std::string above = fmt::format("b[{}].upper[{}]", field, dimension);
    if ((body_.varies(subscript) & with_data) != 0) {
      out_.line("if ({} >= {}) return {};", below, above, status);
      return;
    }

    // With larger scales the corners could wrap around into the array.
    const auto is_small = [](std::int64_t scale) { return scale > -4096 && scale < 4096; };
    const bool corners_tell = subscript.dynamic == no_node && std::ranges::all_of(subscript.scale, is_small);
    if (corners_tell) {
      const CellPrinter cell(body_, addressing_, scalars_, out_);
      const auto corner = [&](bool highest) {
        return index_text(subscript, cell, [&](int axis) {
          return (subscript.scale[axis] > 0) == highest ? concat("(upper[", axis, "] - 1)")
                                                        : concat("lower[", axis, ']');
        });
      };
      const std::string leaves = fmt::format("if ({} < {} || {} >= {})", corner(false), below, corner(true), above);
      if (access.condition == no_node && !body_.has_dependent_range()) {
        out_.line("{} return {};", leaves, status);
        return;
      }
      out_.lines(leaves);
    }
    for_each_case(
        std::array{subscript.dynamic, access.condition}, body_.varies(subscript), 0, [&](const CellPrinter& cell) {
          out_.line("const i64 index = {};", index_in_cell(subscript, cell));
          out_.line("if ({}(index < {} || index >= {})) return {};",
                    access.condition == no_node ? "" : cell.value(access.condition) + " && ", below, above, status);
        });
  }

  /// The current cell's number from 1, among those that differ on other axes than `left_out`.
  [[nodiscard]] std::string cell_number(Varies left_out) const {
    std::string number = "0";
    for (int axis = body_.rank - 1; axis >= 0; --axis) {
      if ((left_out & with_axis(axis)) != 0) continue;
      number = fmt::format("({0} * (upper[{1}] - lower[{1}]) + c{1} - lower[{1}])", number, axis);
    }
    return "1 + " + number;
  }

  void check_collisions(int field) {
    std::vector<ElementAccess> accesses = element_accesses(body_);
    std::erase_if(accesses, [&](const ElementAccess& access) { return access.place->field != field; });
    // A component that depends on data may be any, so all count as one.
    std::vector<int> known;
    std::string elements = "(size_t)1";
    for (int d = 0; d < unit_.dimensions(field); ++d) {
      const auto is_known = [&](const auto& access) {
        return (body_.varies(access.place->subscripts[d]) & with_data) == 0;
      };
      if (!std::ranges::all_of(accesses, is_known)) continue;
      known.push_back(d);
      elements += fmt::format(" * (size_t)(b[{0}].upper[{1}] - b[{0}].lower[{1}])", field, d);
    }
    out_.line("free(*scratch);");
    out_.line("if (!(*scratch = calloc({} + 1, sizeof(weft_writer)))) return {};", elements,
              unit_.status("there is not enough memory to check the call"));
    const int status =
        unit_.status(concat("an element of field ", unit_.field_name(field), " is written by one cell ",
                            "and touched by another; give each cell elements of its own, or use add_into"));
    for (const ElementAccess& access : accesses) {
      for_each_case(access.roots(body_), with_any_axis, 0, [&](const CellPrinter& cell) {
        std::string element = "0";
        for (const int d : known) {
          element = fmt::format("({0} * (b[{1}].upper[{2}] - b[{1}].lower[{2}]) + {3} - b[{1}].lower[{2}])", element,
                                field, d, index_in_cell(access.place->subscripts[d], cell));
        }
        out_.line("if ({}weft_collides((weft_writer*)*scratch + {}, {}, {}, {:d}, {:d}, {:d})) return {};",
                  access.condition == no_node ? "" : cell.value(access.condition) + " && ", element,
                  cell_number(shared_axes(body_, field)), cell_number(0), access.store != nullptr,
                  access.store != nullptr && access.store->atomic_add, std::ssize(known) == unit_.dimensions(field),
                  status);
      });
    }
  }

  ExportUnit& unit_;
  const Body& body_;
  const ScalarPrinter& scalars_;
  SourceWriter& out_;
  Addressing addressing_;
  std::set<std::tuple<int, int, Subscript, NodeId>> checked_;
};

}  // namespace

void print_plan(ExportUnit& unit, const ScalarPrinter& scalars, SourceWriter& out) {
  PlanPrinter(unit, scalars, out).print();
}

}  // namespace weft::detail
