#include "weft/ir/call/passed_checks.hpp"

#include <algorithm>

#include "weft/ir/call/check_call.hpp"

namespace weft::detail {
namespace {

constexpr std::size_t remembered_calls = 64;

/// All that the checks of bounds and collisions depend on.
std::vector<std::uint64_t> checked_facts(const Body& body, const Invocation& on_host,
                                         const std::function<std::uint64_t(int)>& version_of) {
  std::vector<std::uint64_t> facts;
  const auto add = [&](const auto& numbers) { facts.insert(facts.end(), numbers.begin(), numbers.end()); };
  add(on_host.cells.lower);
  add(on_host.cells.upper);
  const std::vector<bool> inputs = structural_inputs(body);
  for (std::size_t i = 0; i < inputs.size(); ++i) facts.push_back(inputs[i] ? on_host.scalars[i].bits() : 0);
  const std::vector<bool> fields = structural_fields(body);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Buffer& buffer = on_host.buffers[i];
    add(buffer.box.lower);
    add(buffer.box.upper);
    if (!fields[i] || buffer.box.empty()) continue;
    add(buffer.strides);
    facts.push_back(version_of(static_cast<int>(i)));
  }
  return facts;
}

}  // namespace

void PassedChecks::run_unless_passed(const Body& body, const Invocation& on_host,
                                     const std::function<std::uint64_t(int)>& version_of,
                                     const std::function<bool()>& check) {
  // Other kernels are checked in less time than it takes to look them up.
  const bool is_slow = visits_cells_ || body.index_list || !body.unproved_races.empty() || body.has_dependent_range();
  if (!is_slow && !check()) return;
  visits_cells_ = true;
  std::vector<std::uint64_t> facts = checked_facts(body, on_host, version_of);
  if (const std::scoped_lock lock(mutex_); std::ranges::find(passed_, facts) != passed_.end()) return;
  if (is_slow) check();
  const std::scoped_lock lock(mutex_);
  passed_.push_front(std::move(facts));
  if (passed_.size() > remembered_calls) passed_.pop_back();
}

}  // namespace weft::detail
