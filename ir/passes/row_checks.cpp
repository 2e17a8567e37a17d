#include "weft/ir/passes/row_checks.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "weft/ir/call/element_access.hpp"
#include "weft/ir/call/intervals.hpp"
#include "weft/ir/call/reports.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

/// Indices of one dimension that differ by constants. Only the lowest and the highest matter.
struct IndexFamily {
  int field;
  int dimension;
  Subscript shared;
  NodeId condition;

  friend auto operator<=>(const IndexFamily&, const IndexFamily&) = default;
};

using Offsets = std::set<std::int64_t>;

std::map<IndexFamily, Offsets> listed_indices(const Body& body) {
  std::map<IndexFamily, Offsets> families;
  for (const ElementAccess& access : element_accesses(body)) {
    for (int dimension = 0; dimension < std::ssize(access.place->subscripts); ++dimension) {
      Subscript shared = access.place->subscripts[dimension];
      const std::int64_t offset = std::exchange(shared.offset, 0);
      if (((body.varies(shared) | body.varies(access.condition)) & (with_list | with_data)) == with_list)
        families[{access.place->field, dimension, shared, access.condition}].insert(offset);
    }
  }
  return families;
}

/// Whether the nodes can be evaluated before all else in a row, from loads that no list can lead astray.
bool can_come_first(const Body& body, std::span<const NodeId> roots) {
  return std::ranges::all_of(reachable(body, roots), [&](NodeId id) {
    const Node& node = body[id];
    return node.op != Op::bound_index &&
           (node.op != Op::load || body.varies(body.places[node.payload]) == with_axis(0));
  });
}

NodeId leaves_array(BodyBuilder& builder, const IndexFamily& family, const Offsets& offsets) {
  const auto& [field, dimension, shared, condition] = family;
  const Field handle = builder.body().fields[field].field;
  const bool is_axis = dimension < handle.rank();
  const NodeId lower = is_axis ? builder.bound(Input::Kind::array_lower, dimension, field) : builder.integer(0);
  const NodeId upper = is_axis ? builder.bound(Input::Kind::array_upper, dimension, field)
                               : builder.integer(handle.options().components[dimension - handle.rank()]);
  const NodeId first = builder.apply(Op::sub, lower, builder.integer(*offsets.begin()));
  const NodeId end = builder.apply(Op::sub, upper, builder.integer(*offsets.rbegin()));
  const NodeId count = builder.apply(Op::max, builder.apply(Op::sub, end, first), builder.integer(0));

  NodeId index = shared.dynamic == no_node ? builder.integer(0) : shared.dynamic;
  if (shared.scale[0] != 0)
    index = builder.apply(Op::add, index, builder.apply(Op::mul, builder.coord(0), builder.integer(shared.scale[0])));
  const NodeId distance = builder.cast(u64, builder.apply(Op::sub, index, first));
  return builder.both(condition, builder.apply(Op::le, builder.cast(u64, count), distance));
}

}  // namespace

std::optional<Body> with_row_checks(Body body) {
  if (!body.unproved_races.empty()) return std::nullopt;
  BodyBuilder builder(body);
  StaticIntervals intervals(body);
  std::vector<NodeId> failures;
  std::vector<std::string> causes;
  const auto add = [&](NodeId fails, std::string cause) {
    if (intervals[fails].highest == 0 || std::ranges::count(failures, fails) > 0) return;
    failures.push_back(fails);
    causes.push_back(std::move(cause));
  };
  for (const auto& [family, offsets] : listed_indices(body)) {
    const std::string name = quote(body.fields[family.field].field.name());
    add(leaves_array(builder, family, offsets), concat("an index of ", name, " is out of range"));
  }
  for (const Requirement& requirement : body.requirements) {
    if ((body.varies(requirement.holds) & with_list) == 0) continue;
    add(builder.apply(Op::logical_not, requirement.holds),
        concat("expected that ", requirement.description, ", but that is not so"));
  }
  if (!can_come_first(body, failures)) return std::nullopt;

  const auto first = std::ssize(body.complaints);
  for (std::string& cause : causes) {
    body.complaints.push_back(
        {std::move(cause),
         ", which has changed since 'bind'; the kernel skipped such rows, so mend them and run again"});
  }
  // Reports are numbered by how many complaints there are.
  for (Check& check : body.checks)
    check.report = report_of(builder, builder.apply(Op::rem, check.report, builder.integer(first)));
  for (std::int64_t number = 0; number < std::ssize(failures); ++number) {
    const NodeId complaint = builder.integer(first + number);
    body.row_checks.push_back({builder.constant(true), failures[number], report_of(builder, complaint),
                               builder.bound(Input::Kind::report_address, 0)});
  }
  return body;
}

}  // namespace weft::detail
