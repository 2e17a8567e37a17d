#include "weft/ir/call/passed_checks.hpp"

#include <algorithm>
#include <set>

#include "weft/ir/interpret/evaluator.hpp"

namespace weft::detail {
namespace {

constexpr std::size_t remembered_checks = 128;

thread_local std::int64_t checks_run = 0;

/// Symbols count only through the values that meet the cell's own, so `time_step() < 100` changes them once.
std::optional<std::vector<std::uint64_t>> dependencies(const Body& body, const Invocation& invocation,
                                                       std::span<const NodeId> roots,
                                                       const PassedChecks::VersionOf& version_of) {
  std::vector<std::uint64_t> words(roots.begin(), roots.end());
  const auto add = [&](const Index& numbers) { words.insert(words.end(), numbers.begin(), numbers.end()); };
  for (const Buffer& buffer : invocation.buffers) {
    add(buffer.box.lower);
    add(buffer.box.upper);
  }
  add(invocation.cells.lower);
  add(invocation.cells.upper);

  Evaluator uniform(body, invocation);
  const auto add_if_uniform = [&](NodeId id) {
    if (body.varies(id) == 0) words.push_back(uniform[id].bits());
  };
  std::set<int> lists;
  for (const NodeId id : reachable(body, roots)) {
    body.varies(id) == 0 ? uniform.run(std::array{id}) : for_each_input(body, id, add_if_uniform);
    if (body[id].op == Op::load) lists.insert(body.places[body[id].payload].field);
  }
  std::ranges::for_each(roots, add_if_uniform);
  if (!lists.empty() && !version_of) return std::nullopt;
  for (const int field : lists) {
    add(invocation.buffers[field].strides);
    words.push_back(version_of(field));
  }
  return words;
}

}  // namespace

std::int64_t PassedChecks::runs() { return checks_run; }

void PassedChecks::run_unless_passed(int kind, const Body& body, const Invocation& invocation,
                                     std::vector<NodeId> roots, const VersionOf& version_of,
                                     const std::function<void()>& check) {
  for (int axis = 0; axis < body.rank; ++axis) {
    if (body.range_varies(axis) != 0) roots.insert(roots.end(), {body.ranges[axis].start, body.ranges[axis].stop});
  }
  auto key = dependencies(body, invocation, roots, version_of);
  if (key) {
    key->insert(key->end(), {roots.size(), static_cast<std::uint64_t>(kind)});
    const std::scoped_lock lock(mutex_);
    if (const auto found = std::ranges::find(passed_, *key); found != passed_.end()) {
      std::rotate(passed_.begin(), found, found + 1);
      return;
    }
  }
  ++checks_run;
  check();
  if (!key) return;
  const std::scoped_lock lock(mutex_);
  passed_.push_front(std::move(*key));
  if (passed_.size() > remembered_checks) passed_.pop_back();
}

}  // namespace weft::detail
