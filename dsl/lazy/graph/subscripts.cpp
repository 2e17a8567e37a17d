#include "weft/dsl/lazy/graph/subscripts.hpp"

#include <algorithm>
#include <set>

#include "weft/ir/access/access_map.hpp"

namespace weft::detail::graph {

Linear operator+(const Linear& a, const Linear& b) {
  std::map<int, std::int64_t> factors(a.terms.begin(), a.terms.end());
  for (const auto& [atom, factor] : b.terms) factors[atom] += factor;
  std::erase_if(factors, [](const auto& term) { return term.second == 0; });
  return {a.offset + b.offset, {factors.begin(), factors.end()}};
}

Linear operator+(Linear a, std::int64_t offset) {
  a.offset += offset;
  return a;
}

Linear operator*(Linear a, std::int64_t factor) {
  if (factor == 0) return {};
  a.offset *= factor;
  for (auto& term : a.terms) term.second *= factor;
  return a;
}

Site cell_site(int rank) {
  Site site(rank);
  for (int axis = 0; axis < rank; ++axis) site[axis] = Linear::of_atom(axis);
  return site;
}

Subscripts::Subscripts(const Box& cells) : cells_(cells), atoms_(limits::axes) {}

Range Subscripts::range(const Linear& value) const {
  Range sum{value.offset, value.offset};
  for (const auto& [id, factor] : value.terms) {
    const Range one = id < limits::axes ? Range{cells_.lower[id], cells_.upper[id] - 1} : atoms_[id].range;
    sum.lowest += factor * (factor > 0 ? one.lowest : one.highest);
    sum.highest += factor * (factor > 0 ? one.highest : one.lowest);
  }
  return sum;
}

std::optional<Box> Subscripts::where_within(const Box& cells, const Linear& value, Range wanted) const {
  const Range all = range(value);
  if (all.lowest >= wanted.lowest && all.highest <= wanted.highest) return cells;
  if (value.terms.size() != 1 || value.terms[0].first >= limits::axes) return std::nullopt;
  const auto [axis, factor] = value.terms[0];
  return preimage({{axis, factor, value.offset, value.offset}}, cells, {{wanted.lowest}, {wanted.highest + 1}});
}

std::vector<int> Subscripts::loops_of(const Site& site) const {
  std::set<int> loops;
  for (const Linear& subscript : site) {
    for (const auto& [id, factor] : subscript.terms) loops.insert(atoms_[id].loops.begin(), atoms_[id].loops.end());
  }
  return {loops.begin(), loops.end()};
}

double Subscripts::passes(const Site& site) const {
  double count = 1;
  for (const int id : loops_of(site)) count *= static_cast<double>(atom(id).b + 1);
  return count;
}

Linear Subscripts::intern(const Atom& atom, Range range) {
  if (range.lowest == range.highest) return {range.lowest};
  const auto [entry, is_new] = ids_.try_emplace(atom, static_cast<int>(atoms_.size()));
  if (is_new) {
    atoms_.push_back({atom, range, atom.kind == Atom::Kind::loop ? std::vector{entry->second} : loops_of(atom.of)});
  }
  return Linear::of_atom(entry->second);
}

Linear Subscripts::loop(std::int64_t length) {
  return intern({Atom::Kind::loop, {}, std::ssize(atoms_), length - 1}, {0, length - 1});
}

std::pair<Linear, Linear> Subscripts::divide(const Linear& value, std::int64_t divisor) const {
  Linear whole;
  Linear rest{value.offset};
  for (const auto& [id, factor] : value.terms) {
    factor % divisor == 0 ? whole.terms.emplace_back(id, factor / divisor) : rest.terms.emplace_back(id, factor);
  }
  whole.offset = floor_quotient(range(rest).lowest, divisor);
  rest.offset -= whole.offset * divisor;
  return {whole, rest};
}

Linear Subscripts::quotient(const Linear& value, std::int64_t divisor) {
  const auto [whole, rest] = divide(value, divisor);
  return whole + intern({Atom::Kind::quotient, {rest}, divisor}, {0, range(rest).highest / divisor});
}

Linear Subscripts::residue(const Linear& value, std::int64_t divisor) {
  // Rolls of rolls meet at the same site, whatever their order.
  Linear unwrapped{value.offset};
  for (const auto& [id, factor] : value.terms) {
    const bool is_alike = atom(id).kind == Atom::Kind::residue && atom(id).a == divisor && std::abs(factor) == 1;
    unwrapped = unwrapped + (is_alike ? atom(id).of[0] : Linear::of_atom(id)) * factor;
  }
  Linear rest = divide(unwrapped, divisor).second;
  if (range(rest).highest < divisor) return rest;
  return intern({Atom::Kind::residue, {rest}, divisor}, {0, divisor - 1});
}

Linear Subscripts::clamped(const Linear& value, Range bounds) {
  const Range all = range(value);
  if (all.lowest >= bounds.lowest && all.highest <= bounds.highest) return value;
  const auto kept = [&](std::int64_t end) { return std::clamp(end, bounds.lowest, bounds.highest); };
  return intern({Atom::Kind::clamped, {value}, bounds.lowest, bounds.highest}, {kept(all.lowest), kept(all.highest)});
}

Linear Subscripts::folded(const Linear& value, std::int64_t sum) {
  const Range all = range(value);
  if (2 * all.highest <= sum) return value;
  if (2 * all.lowest >= sum) return value * -1 + sum;
  // The range is as wide as a kernel's own checks take it to be.
  return intern({Atom::Kind::folded, {value}, sum},
                {std::min(all.lowest, sum - all.highest), std::min(all.highest, sum - all.lowest)});
}

Linear Subscripts::element(int node, const Site& site, std::int64_t highest) {
  return intern({Atom::Kind::element, site, node, highest}, {0, highest});
}

}  // namespace weft::detail::graph
