#include "weft/ir/lower/index_guards.hpp"

#include <algorithm>

#include "weft/ir/call/reports.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail {

bool IndexGuards::is_from_data(NodeId index) const { return (builder_.body().varies(index) & with_data) != 0; }

bool IndexGuards::always_lies(NodeId index, std::int64_t lower, std::int64_t upper) {
  return intervals_[index].lowest >= lower && intervals_[index].highest < upper;
}

bool IndexGuards::needs_no_guard(NodeId index, const Range& range) {
  return always_lies(index, static_cast<std::int64_t>(intervals_[range.lower].highest),
                     static_cast<std::int64_t>(intervals_[range.upper].lowest));
}

int IndexGuards::subject_of(NodeId index, const Range& range) {
  const Subject subject{range.owner, range.requirement, is_from_data(index)};
  const auto number = static_cast<int>(std::ranges::find(subjects_, subject) - subjects_.begin());
  if (number == std::ssize(subjects_)) subjects_.push_back(subject);
  return number;
}

NodeId IndexGuards::clamped(NodeId index, const Range& range) {
  if (needs_no_guard(index, range)) return index;
  // The marks tell these from a clamp in the user's formula, which is no error.
  const int subject = subject_of(index, range);
  const NodeId last = builder_.apply(Op::sub, range.upper, builder_.integer(1));
  const NodeId raised = builder_.marked(Op::max, index, range.lower, subject + 1);
  return add_guard(builder_.marked(Op::min, raised, last, subject + 1), index, range, subject);
}

NodeId IndexGuards::watched(NodeId index, const Range& range) {
  if (needs_no_guard(index, range)) return index;
  // One index may be held to several ranges.
  const int subject = subject_of(index, range);
  const int mark = marks_.try_emplace({subject, range.lower, range.upper}, std::ssize(marks_) + 1).first->second;
  return add_guard(builder_.marked(Op::mul, index, builder_.integer(1), mark), index, range, subject);
}

NodeId IndexGuards::add_guard(NodeId result, NodeId index, const Range& range, int subject) {
  const auto [entry, is_new] = guards_.try_emplace(result);
  if (!is_new) return result;
  Guard& guard = entry->second;
  const bool from_data = is_from_data(index);
  if (from_data) guard.inside = builder_.apply(Op::eq, result, index);
  if (from_data && !checked_) return result;
  // Intervals can settle the two comparisons at a call; the one is quicker in a kernel.
  const NodeId strays = from_data ? builder_.apply(Op::logical_not, guard.inside)
                                  : builder_.either(builder_.apply(Op::lt, index, range.lower),
                                                    builder_.apply(Op::le, range.upper, index));
  guard.possible = builder_.body().varies(strays) == 0 ? strays : may_leave(index, range);
  sources_.nodes.emplace(result, Stray{subject, !from_data, strays});
  if (from_data) sources_.range_tests.insert(guard.inside);
  return result;
}

/// A condition that is false for a whole call if, say, a byte indexes an array of 256.
NodeId IndexGuards::may_leave(NodeId index, const Range& range) {
  const auto [lowest, highest] = intervals_[index];
  const Body& body = builder_.body();
  if ((body.varies(range.lower) | body.varies(range.upper)) != 0 || highest - lowest > limits::coordinate)
    return builder_.constant(true);
  return builder_.either(builder_.apply(Op::lt, builder_.integer(static_cast<std::int64_t>(lowest)), range.lower),
                         builder_.apply(Op::le, range.upper, builder_.integer(static_cast<std::int64_t>(highest))));
}

/// Follows arithmetic alone: what lies behind a load or a choice is some other index.
std::vector<NodeId> IndexGuards::guards_in(std::span<const NodeId> indices) const {
  std::vector<NodeId> found;
  if (guards_.empty()) return found;
  std::set<NodeId> pending(indices.begin(), indices.end());
  while (!pending.empty()) {
    const NodeId id = pending.extract(*pending.rbegin()).value();
    const Node& node = builder_.body()[id];
    if (guards_.contains(id)) found.push_back(id);
    if (node.type == boolean || (info(node.op).kind == OpKind::special && node.op != Op::cast)) continue;
    for_each_input(builder_.body(), id, [&](NodeId input) { pending.insert(input); });
  }
  return found;
}

bool IndexGuards::is_watched(NodeId index) const {
  return std::ranges::any_of(guards_in(std::array{index}), [&](NodeId id) {
    const Node& guard = builder_.body()[id];
    return guard.op == Op::mul && !builder_.constant_value(guard.operands[0]);
  });
}

void IndexGuards::note_place(int place, std::span<const NodeId> indices) {
  for (const NodeId id : guards_in(indices)) {
    if (builder_.body()[id].op == Op::mul) sources_.places[place].insert(sources_.nodes.at(id));
  }
}

NodeId IndexGuards::all_inside(std::span<const NodeId> indices) {
  NodeId inside = no_node;
  for (const NodeId id : guards_in(indices)) inside = builder_.both(inside, guards_.at(id).inside);
  if (checked_ && inside != no_node) sources_.range_tests.insert(inside);
  return inside;
}

void IndexGuards::finish() {
  if (sources_.nodes.empty()) return;
  std::map<int, NodeId> in_kernel;
  for (const Stray& stray : used_strays(builder_, sources_)) {
    const auto& [owner, requirement, from_data] = subjects_[stray.subject];
    const std::string advice = owner.rule.empty() ? "" : "; " + owner.rule;
    if (!stray.known_at_call || is_from_data(stray.happens)) {
      NodeId& happens = in_kernel.try_emplace(stray.subject, no_node).first->second;
      happens = builder_.either(happens, stray.happens);
    } else if (builder_.constant_value(stray.happens) == Scalar(true)) {
      fail("expected that ", requirement, ", but that is not so", advice);
    } else {
      builder_.body().requirements.push_back(
          {builder_.apply(Op::logical_not, stray.happens), requirement, false, advice});
    }
  }
  if (!in_kernel.empty()) add_check(in_kernel);
}

Complaint IndexGuards::complaint_about(const Subject& subject) {
  std::string advice = subject.owner.rule;
  if (advice.empty()) advice = "mend the index, or guard it with 'where' or 'when'";
  if (subject.owner.rule.empty() && subject.from_data) advice += ", or set .checked = false to ask for clamping";
  return {concat("an index of ", quote(subject.owner.name), " is out of range"),
          concat(subject.from_data ? ", and the kernel ran with such loads clamped and such stores dropped; "
                                   : ", and the kernel ran nonetheless; ",
                 advice)};
}

void IndexGuards::add_check(const std::map<int, NodeId>& by_subject) {
  Body& body = builder_.body();
  Check check{.address = builder_.bound(Input::Kind::report_address, 0)};
  for (const auto& [id, stray] : sources_.nodes) {
    if (!by_subject.contains(stray.subject)) continue;
    const NodeId possible = guards_.at(id).possible;
    const bool is_settled = builder_.constant_value(check.possible) == Scalar(true);
    if (!is_settled)
      check.possible =
          builder_.constant_value(possible) == Scalar(true) ? possible : builder_.either(check.possible, possible);
  }
  NodeId complaint = no_node;
  for (const auto& [number, happens] : by_subject) {
    // An index that was read through a stray one is no news, and comes later.
    const NodeId own = builder_.integer(std::ssize(body.complaints));
    complaint = complaint == no_node ? own : builder_.select(check.strays, complaint, own);
    check.strays = builder_.either(check.strays, happens);
    body.complaints.push_back(complaint_about(subjects_[number]));
  }
  check.report = report_of(builder_, complaint);
  body.checks.push_back(check);
}

}  // namespace weft::detail
