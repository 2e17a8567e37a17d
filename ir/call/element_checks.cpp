// What a call asks of its cells: the kernel's requirements, and that the elements they use exist.
#include <algorithm>
#include <bit>

#include "weft/ir/call/check_builder.hpp"
#include "weft/ir/call/element_access.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/printer.hpp"
#include "weft/ir/program/statement_node.hpp"

namespace weft::detail {
namespace {

void describe_requirement(CheckBuilder& checks, const Requirement& requirement) {
  const Body& body = checks.body;
  const Varies varies = body.varies(requirement.holds);
  const Varies axes = varies & with_any_axis;
  const Term fails = !checks.node(requirement.holds);
  const std::string refusal = "expected that " + requirement.description + ", but that is not so";
  const auto explain = [=, &body, advice = requirement.advice](const FailedCall& call) {
    return refusal + (axes == 0 ? "" : " at " + describe_cell(body, call.values.cell())) + advice;
  };
  if (varies == 0 && (requirement.even_if_empty || !body.has_dependent_range())) {
    checks.refuse(fails, refusal, explain);
    return;
  }
  const int lowest_axis = requirement.even_if_empty ? std::min(std::countr_zero(axes), body.rank) : 0;
  checks.refuse_in_cells({{fails.id, refusal, explain}, no_node, lowest_axis});
}

bool counts_steps(const Body& body, NodeId id) {
  if (id == no_node) return false;
  const Node& node = body[id];
  if (node.op != Op::input) return node.op == Op::div && counts_steps(body, node.operands[0]);
  const std::optional<Symbol>& symbol = body.inputs[node.index()].symbol;
  return symbol && symbol->same_as(time_step_symbol());
}

/// One index of one access.
class IndexBounds {
 public:
  IndexBounds(CheckBuilder& checks, const ElementAccess& access, int dimension)
      : checks_(checks),
        body_(checks.body),
        access_(access),
        dimension_(dimension),
        subscript_(access.place->subscripts[dimension]),
        field_(body_.fields[access.place->field].field),
        lower_(dimension < field_.rank() ? checks.fact(Fact::Kind::lower, access.place->field, dimension)
                                         : checks.number(0)),
        upper_(dimension < field_.rank() ? checks.fact(Fact::Kind::upper, access.place->field, dimension)
                                         : checks.number(field_.options().components[dimension - field_.rank()])) {}

  void add() {
    // It is clamped, so any element will do.
    if ((body_.varies(subscript_) & with_data) != 0) {
      if (const Term fails = lower_ >= upper_; checks_.needs(fails))
        checks_.refuse(fails, refusal(), explain({lower_}));
      return;
    }
    // With larger scales the corners could wrap around into the array.
    const auto is_small = [](std::int64_t scale) { return scale > -4096 && scale < 4096; };
    NodeId possible = no_node;
    if (body_.varies(subscript_.dynamic) == 0 && std::ranges::all_of(subscript_.scale, is_small)) {
      const Term lowest = index_at([&](int axis) { return corner(axis, subscript_.scale[axis] < 0); });
      const Term highest = index_at([&](int axis) { return corner(axis, subscript_.scale[axis] > 0); });
      const Term below = subscript_.dynamic == no_node ? lowest < lower_ : is_outside(lowest);
      const Term leaves = below || (subscript_.dynamic == no_node ? highest >= upper_ : is_outside(highest));
      if (leaves.is_false()) return;
      if (access_.condition == no_node && !body_.has_dependent_range()) {
        if (checks_.needs(leaves)) checks_.refuse(leaves, refusal(), explain({lowest, highest}));
        return;
      }
      possible = leaves.id;
    }
    const Term index = index_at([&](int axis) { return checks_.coord(axis); });
    const Term fails =
        is_outside(index) && (access_.condition == no_node ? checks_.constant(true) : checks_.node(access_.condition));
    if (checks_.needs(fails)) checks_.refuse_in_cells({{fails.id, refusal(), explain({index}, true)}, possible});
  }

 private:
  Term corner(int axis, bool is_last) {
    return is_last ? checks_.along(Fact::Kind::box_upper, axis) - 1 : checks_.along(Fact::Kind::box_lower, axis);
  }

  template <class Coordinate>
  Term index_at(const Coordinate& coordinate) {
    Term sum = subscript_.dynamic == no_node ? checks_.number(0) : checks_.node(subscript_.dynamic);
    for (int axis = 0; axis < body_.rank; ++axis) {
      if (subscript_.scale[axis] != 0) sum = sum + coordinate(axis) * subscript_.scale[axis];
    }
    return sum + subscript_.offset;
  }

  [[nodiscard]] Term is_outside(Term index) const {
    const Term below = index < lower_;
    return below || index >= upper_;
  }

  [[nodiscard]] std::string use() const {
    // The place of a sample would show Weft's own list of points.
    const bool is_sample = body_.index_list && counts_steps(body_, subscript_.dynamic);
    return (is_sample ? "a step's value" : describe(body_, *access_.place)) +
           (access_.store != nullptr ? " is written" : " is read");
  }

  [[nodiscard]] std::string refusal() const {
    return use() + " outside the array for " + quote(field_.name()) + advice();
  }

  /// It names the first of the indices if that is outside, or else the last.
  [[nodiscard]] std::function<std::string(const FailedCall&)> explain(const std::vector<Term>& indices,
                                                                      bool in_cell = false) const {
    return [&body = body_, field = field_, number = access_.place->field, dimension = dimension_, what = use(), in_cell,
            advice = advice(), first = indices.front().id, last = indices.back().id,
            is_clamped = indices.size() == 1](const FailedCall& call) {
      const Box& box = call.invocation.buffers[number].box;
      const auto lowest = call.values[first].as<std::int64_t>();
      return concat("field ", quote(field.name()), " covers ", box.lower[dimension], ':', box.upper[dimension],
                    dimension < field.rank() ? concat(" on axis ", dimension) : " in its components", ", but ", what,
                    " at ", lowest < box.lower[dimension] ? lowest : call.values[last].as<std::int64_t>(),
                    in_cell      ? " in " + describe_cell(body, call.values.cell())
                    : is_clamped ? ""
                                 : concat(" in the cells ", call.invocation.cells),
                    advice);
    };
  }

  [[nodiscard]] const char* advice() const {
    return counts_steps(body_, subscript_.dynamic)
               ? "; that axis counts the steps, so declare the field with a longer shape, or take fewer steps"
               : "; give the array more cells or ghost layers, or run on fewer cells";
  }

  CheckBuilder& checks_;
  const Body& body_;
  const ElementAccess& access_;
  int dimension_;
  const Subscript& subscript_;
  const Field& field_;
  Term lower_;
  Term upper_;
};

}  // namespace

void describe_domain(CheckBuilder& checks) {
  const Body& body = checks.body;
  for (const Requirement& requirement : body.requirements) {
    if (requirement.even_if_empty) describe_requirement(checks, requirement);
  }
  if (!body.reduces_into_field) return;
  const Term has_no_cells = checks.is_empty();
  for (const Store& store : body.stores) {
    const Place& place = body.places[store.place];
    const std::string refusal = "field " + checks.name(place.field) + " would receive a reduction over no cells";
    checks.refuse(has_no_cells && !checks.is_empty(body.varies(place)), refusal,
                  [refusal, kernel = checks.config.function_name](const FailedCall& call) {
                    return concat(refusal, ", since kernel ", quote(kernel), " runs on ", call.invocation.cells,
                                  "; use sum_over or its kin for a range that may be empty");
                  });
  }
}

void describe_elements_used(CheckBuilder& checks) {
  // A later condition may read the index list, so loads go first, in the order in which they depend on each other.
  std::vector<ElementAccess> accesses = element_accesses(checks.body);
  std::ranges::stable_partition(accesses, [](const ElementAccess& access) { return access.store == nullptr; });
  for (const ElementAccess& access : accesses) {
    for (int dimension = 0; dimension < std::ssize(access.place->subscripts); ++dimension)
      IndexBounds(checks, access, dimension).add();
  }
  for (const Requirement& requirement : checks.body.requirements) {
    if (!requirement.even_if_empty) describe_requirement(checks, requirement);
  }
}

}  // namespace weft::detail
