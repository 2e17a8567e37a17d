#include "weft/ir/access/subscripts.hpp"

#include <algorithm>
#include <cmath>

#include "weft/ir/access/access_map.hpp"

namespace weft::detail {
namespace {

/// No value in normal form comes near to overflowing.
constexpr std::int64_t largest_linear = std::int64_t{1} << 60;

}  // namespace

Linear operator+(const Linear& a, const Linear& b) {
  if (b.terms.empty()) return {a.offset + b.offset, a.terms};
  std::map<int, std::int64_t> factors(a.terms.begin(), a.terms.end());
  for (const auto& [atom, factor] : b.terms) factors[atom] += factor;
  std::erase_if(factors, [](const auto& term) { return term.second == 0; });
  return {a.offset + b.offset, {factors.begin(), factors.end()}};
}

Linear operator*(Linear a, std::int64_t factor) {
  if (factor == 0) return {};
  a.offset *= factor;
  for (auto& term : a.terms) term.second *= factor;
  return a;
}

Subscripts::Range Subscripts::range(const Linear& value) const {
  Range sum{value.offset, value.offset};
  for (const auto& [id, factor] : value.terms) {
    const Range one = id < limits::axes ? Range{cells_.lower[id], cells_.upper[id] - 1} : atoms_[id].range;
    sum.lowest += factor * (factor > 0 ? one.lowest : one.highest);
    sum.highest += factor * (factor > 0 ? one.highest : one.lowest);
  }
  return sum;
}

double Subscripts::magnitude(const Linear& value) const {
  double sum = std::abs(static_cast<double>(value.offset));
  for (const auto& [id, factor] : value.terms) {
    const auto [lowest, highest] = range(Linear::of_atom(id));
    sum += std::abs(static_cast<double>(factor)) * static_cast<double>(std::max(-lowest, highest) + 1);
  }
  return sum;
}

std::map<int, double> Subscripts::inputs_of(const std::vector<Linear>& values) const {
  std::map<int, double> inputs;
  for (const Linear& value : values) {
    for (const auto& [id, factor] : value.terms) inputs.insert(atoms_[id].passes.begin(), atoms_[id].passes.end());
  }
  return inputs;
}

double Subscripts::passes(const std::vector<Linear>& values) const {
  double count = 1;
  for (const auto& [id, own] : inputs_of(values)) count *= own;
  return count;
}

Linear Subscripts::input(Range range, double passes) {
  const auto id = static_cast<int>(atoms_.size());
  atoms_.push_back({{Op::input}, range, {{id, passes}}});
  return Linear::of_atom(id);
}

Linear Subscripts::intern(const Atom& atom, Range range) {
  if (range.lowest == range.highest) return {range.lowest};
  const auto [entry, is_new] = ids_.try_emplace(atom, static_cast<int>(atoms_.size()));
  if (is_new) atoms_.push_back({atom, range, inputs_of({atom.a, atom.b})});
  return Linear::of_atom(entry->second);
}

bool Subscripts::confine(const Linear& value, Range wanted, double share) {
  const Range all = range(value);
  if (all.lowest >= wanted.lowest && all.highest <= wanted.highest) return true;
  if (!narrows_ || value.terms.size() != 1 || value.terms[0].first >= limits::axes) return false;
  const auto [axis, factor] = value.terms[0];
  const Box part =
      preimage({{axis, factor, value.offset, value.offset}}, cells_, {{wanted.lowest}, {wanted.highest + 1}});
  if (static_cast<double>(part.extent(axis)) < share * static_cast<double>(cells_.extent(axis))) return false;
  cells_ = part;
  return true;
}

std::optional<bool> Subscripts::is_at_most(const Linear& a, const Linear& b) {
  const Linear excess = a + b * -1;
  if (confine(excess, {-2 * largest_linear, 0}, 0.5)) return true;
  return confine(excess, {1, 2 * largest_linear}, 0.5) ? std::optional(false) : std::nullopt;
}

std::pair<Linear, Linear> Subscripts::divide(const Linear& value, std::int64_t divisor) const {
  Linear whole;
  Linear rest{value.offset};
  for (const auto& [id, factor] : value.terms) {
    factor % divisor == 0 ? whole.terms.emplace_back(id, factor / divisor) : rest.terms.emplace_back(id, factor);
  }
  whole.offset = quotient_down(range(rest).lowest, divisor);
  rest.offset -= whole.offset * divisor;
  return {whole, rest};
}

Linear Subscripts::quotient(const Linear& value, std::int64_t divisor) {
  const auto [whole, rest] = divide(value, divisor);
  return whole + intern({Op::div, rest, {divisor}}, {0, range(rest).highest / divisor});
}

Linear Subscripts::residue(const Linear& value, std::int64_t divisor) {
  // Rolls of rolls meet at the same element, whatever their order.
  Linear unwrapped{value.offset};
  for (const auto& [id, factor] : value.terms) {
    const bool is_alike = atom(id).op == Op::rem && atom(id).b.offset == divisor && std::abs(factor) == 1;
    unwrapped = unwrapped + (is_alike ? atom(id).a : Linear::of_atom(id)) * factor;
  }
  const Linear rest = divide(unwrapped, divisor).second;
  const std::int64_t period = (range(rest).lowest + range(rest).highest) / 2 / divisor * divisor;
  if (confine(rest, {period, period + divisor - 1}, 1.0 / 3)) return rest + Linear{-period};
  return intern({Op::rem, rest, {divisor}}, {0, divisor - 1});
}

Linear Subscripts::extreme(Op op, const Linear& a, const Linear& b) {
  // Where the two are equal either will do, so those cells go with the many.
  const bool is_reversed = range(a + b * -1).highest > -range(a + b * -1).lowest;
  if (const std::optional<bool> holds = is_reversed ? is_at_most(b, a) : is_at_most(a, b))
    return (*holds != is_reversed) == (op == Op::min) ? a : b;
  const auto pick = [&](std::int64_t x, std::int64_t y) { return op == Op::min ? std::min(x, y) : std::max(x, y); };
  return intern({op, a, b}, {pick(range(a).lowest, range(b).lowest), pick(range(a).highest, range(b).highest)});
}

std::optional<Linear> Subscripts::apply(Op op, const Linear& a, const Linear& b) {
  if ((op == Op::mul ? magnitude(a) * magnitude(b) : magnitude(a) + magnitude(b)) > static_cast<double>(largest_linear))
    return std::nullopt;
  const bool is_floored = op == Op::floor_div || op == Op::floor_mod;
  const bool divides = b.terms.empty() && b.offset > 0 && (is_floored || range(a).lowest >= 0);
  switch (op) {
    case Op::add: return a + b;
    case Op::sub: return a + b * -1;
    case Op::mul: return b.terms.empty() ? a * b.offset : a.terms.empty() ? std::optional(b * a.offset) : std::nullopt;
    case Op::div:
    case Op::floor_div: return divides ? std::optional(quotient(a, b.offset)) : std::nullopt;
    case Op::rem:
    case Op::floor_mod: return divides ? std::optional(residue(a, b.offset)) : std::nullopt;
    case Op::min:
    case Op::max: return extreme(op, a, b);
    case Op::le:
    case Op::ge: {
      const std::optional<bool> holds = op == Op::le ? is_at_most(a, b) : is_at_most(b, a);
      return holds ? std::optional(Linear{*holds ? 1 : 0}) : std::nullopt;
    }
    case Op::lt: return apply(Op::le, a + Linear{1}, b);
    case Op::gt: return apply(Op::ge, a, b + Linear{1});
    default: return std::nullopt;
  }
}

}  // namespace weft::detail
