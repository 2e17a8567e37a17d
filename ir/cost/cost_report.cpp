#include "weft/ir/cost/cost_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>
#include <vector>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/printer.hpp"

namespace weft {
namespace {

template <class Wanted>
Cost sum_of_parts(const CostReport& report, const Wanted& wanted) {
  Cost sum;
  for (const auto& [owners, cost] : report.parts()) {
    if (wanted(owners)) sum += cost;
  }
  return sum;
}

void require_kind(const CostReport& report, const std::string& kind) {
  if (kind == report.kind()) return;
  detail::fail("this report is about tags of the kind ", detail::quote(report.kind()), ", not ", detail::quote(kind),
               "; ask for a report of that kind");
}

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
  flops += other.flops;
  bytes += other.bytes;
  seconds += other.seconds;
  estimated = estimated || other.estimated;
  return *this;
}

CostReport& CostReport::operator+=(const CostReport& other) {
  require_kind(*this, other.kind());
  for (const auto& [owners, cost] : other.parts()) add(owners, cost);
  return *this;
}

TagSet CostReport::tags() const {
  TagSet all;
  for (const auto& [owners, cost] : parts_) all.insert(owners.begin(), owners.end());
  return all;
}

Cost CostReport::exclusive(const Tag& tag) const {
  require_kind(*this, tag.kind);
  return sum_of_parts(*this, [&](const TagSet& owners) { return owners == TagSet{tag}; });
}

Cost CostReport::inclusive(const Tag& tag) const {
  require_kind(*this, tag.kind);
  return sum_of_parts(*this, [&](const TagSet& owners) { return owners.contains(tag); });
}

Cost CostReport::shared() const {
  return sum_of_parts(*this, [](const TagSet& owners) { return owners.size() > 1; });
}

Cost CostReport::untagged() const {
  return sum_of_parts(*this, [](const TagSet& owners) { return owners.empty(); });
}

Cost CostReport::total() const {
  Cost sum = sum_of_parts(*this, [](const TagSet&) { return true; });
  sum.estimated = false;  // the shares of a measurement add up to it
  return sum;
}

std::ostream& operator<<(std::ostream& out, const CostReport& report) {
  std::vector<std::pair<std::string, Cost>> rows;
  for (const Tag& tag : report.tags()) rows.emplace_back(detail::printed_name(tag.value), report.exclusive(tag));
  rows.insert(rows.end(),
              {{"(shared)", report.shared()}, {"(untagged)", report.untagged()}, {"(total)", report.total()}});

  const std::string heading = report.kind().empty() ? "" : detail::printed_name(report.kind());
  std::size_t width = heading.size();
  for (const auto& [name, cost] : rows) width = std::max(width, name.size());
  const bool timed = report.total().seconds > 0;
  out << fmt::format("{:<{}} {:>15} {:>15}{}", heading, width, "flops", "bytes", timed ? "       seconds" : "");
  for (const auto& [name, cost] : rows) {
    out << fmt::format("\n{:<{}} {:>15} {:>15}", name, width, cost.flops, cost.bytes);
    if (timed) out << fmt::format(" {:>13}", fmt::format("{}{:.3e}", cost.estimated ? "~" : "", cost.seconds));
  }
  return out;
}

}  // namespace weft
