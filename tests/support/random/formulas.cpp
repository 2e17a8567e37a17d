#include "tests/support/random/formulas.hpp"

#include <cmath>
#include <string>

#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/ir/formula/table.hpp"

namespace weft::test {
namespace {

using detail::loaded_type;
using Binary = Expr (*)(const Expr&, const Expr&);
using Unary = Expr (*)(const Expr&);

Expr converted(const Typed& from, DType type) { return from.type == type ? from.value : cast(type, from.value); }

Expr random_literal(Chooser& choose, DType type) {
  if (type == boolean) return choose.one_in(2);
  if (is_float(type)) return choose.among({1.0, 2.0, 0.5, -1.0, 0.1, 3.0, 0.0, -0.0, 1e30, HUGE_VAL});
  const int value = choose.among({1, 2, 3, 0, 7, 8, 31, 127});
  return is_signed_integer(type) && choose.one_in(4) ? -value : value;
}

/// Each use of a chooser is a statement of its own, because compilers differ in the order of evaluating arguments.
class FormulaMaker {
 public:
  explicit FormulaMaker(const Vocabulary& words) : words_(words), reach_(words.reach) {}

  Expr make(Chooser choose, DType type, int depth) {
    if (depth <= 0 || choose.below(8) == 0) return converted(leaf(choose.part(), type), type);
    const int kind = choose.below(20);
    Expr result = kind < 12 ? operation(choose, type, depth - 1) : structure(choose, kind, type, depth - 1);
    if (plain()) shared_.push_back({result, type});
    return result;
  }

 private:
  [[nodiscard]] bool plain() const { return shifts_ == 0 && indices_.empty(); }

  Typed leaf(Chooser choose, DType type) {
    const int kind = choose.below(12);
    if (kind == 5 && words_.rank > 0) return {cast(i64, coord(choose.below(words_.rank))), i64};
    if (kind == 6 && !words_.uniforms.empty()) return choose.among(words_.uniforms);
    if (kind == 7) return {cast(type, random_literal(choose, type)), type};
    if (kind == 8 && shifts_ == 0 && !shared_.empty()) return choose.among(shared_);
    if (kind >= 8 && !indices_.empty()) return {choose.among(indices_), i64};
    if (kind >= 8 && shifts_ == 0 && !words_.unshifted.empty()) return choose.among(words_.unshifted);
    return load(choose, type, 0);
  }

  Typed load(Chooser& choose, DType wanted, int depth) {
    Field field = choose.among(words_.fields);
    if (loaded_type(*field.options().dtype) != wanted) field = choose.among(words_.fields);
    std::vector<Expr> offsets;
    for (int dimension = 0; dimension < field.rank(); ++dimension) {
      const Index& axes = field.options().axes;
      const std::int64_t reach = reach_[axes.empty() ? dimension : static_cast<int>(axes[dimension])];
      const bool run_time = reach > 0 && !words_.unit_offsets.empty() && choose.one_in(12);
      offsets.push_back(run_time ? choose.among(words_.unit_offsets) : choose.around_zero(reach));
    }
    return element(choose, field(offsets), depth);
  }

  Typed element(Chooser& choose, const Access& cell, int depth) {
    const FieldOptions& options = cell.field().options();
    if (options.components.empty()) return {cell, loaded_type(*options.dtype)};
    const int count = static_cast<int>(options.components[0]);
    const Expr component = depth > 0 ? index_below(choose.part(), count, depth) : choose.below(count);
    return {cell[component], loaded_type(*options.dtype)};
  }

  /// An index that is in range, or else depends on data and so is clamped or reported.
  Expr index_below(Chooser choose, std::int64_t count, int depth) {
    if (choose.one_in(3)) return cast(i8, load(choose, i32, 0).value);
    return floor_mod(make(choose.part(), i64, depth - 1), count);
  }

  Expr operation(Chooser& choose, DType type, int depth) {
    if (type == boolean && choose.below(3) < 2) {
      const auto compare =
          choose.among<Binary>({operator<, operator<=, operator==, operator!=, operator>=, (operator>)});
      return binary(choose, compare, loaded_type(random_type(choose)), depth);
    }
    if (choose.one_in(5)) {
      const Expr operand = make(choose.part(), type, depth);
      if (type == boolean) return !operand;
      if (is_integer(type)) return choose.among<Unary>({operator-, operator~, abs})(operand);
      return choose.among<Unary>({operator-, abs, sqrt, floor, ceil, trunc, round, rint})(operand);
    }
    if (type == boolean) return binary(choose, choose.among<Binary>({operator&&, operator||, operator^}), type, depth);
    auto combine = choose.among<Binary>({operator+, operator-, operator*, operator+, operator*, operator/, min, max});
    if (choose.one_in(is_float(type) ? 10 : 3)) {
      // The sign of a NaN is unspecified, so it must not be copied.
      const Binary take_sign = [](const Expr& a, const Expr& b) { return copysign(a, where(isnan(b), 1, b)); };
      combine = is_float(type) ? take_sign
                               : choose.among<Binary>({operator&, operator|, operator^,
                                                       weft::operator<<, operator>>, operator%, floor_div, floor_mod});
    }
    return binary(choose, combine, type, depth);
  }

  Expr binary(Chooser& choose, Binary combine, DType type, int depth) {
    Expr a = make(choose.part(), type, depth);
    if (type == boolean) a = cast(boolean, a);  // a < b < c is refused as a slip
    const int kind = choose.below(6);
    // A narrower operand is promoted.
    const DType other = kind == 3 && (is_float(type) || type == i64) ? i32 : type;
    const Expr b = kind >= 4 ? random_literal(choose, type) : make(choose.part(), other, depth);
    const bool shifts = combine == static_cast<Binary>(weft::operator<<) || combine == static_cast<Binary>(operator>>);
    return !shifts && type != boolean && choose.one_in(3) ? combine(b, a) : combine(a, b);
  }

  Expr structure(Chooser& choose, int kind, DType type, int depth) {
    if (kind < 14) {
      const Expr condition = make(choose.part(), boolean, depth);
      const Expr if_true = make(choose.part(), type, depth);
      return where(condition, if_true, make(choose.part(), type, depth));
    }
    if (kind == 14 && words_.rank > 0) return shifted(choose, type, depth);
    if (kind == 15 && indices_.size() < 2) return reduction(choose, type, depth);
    if (kind == 16) return converted(gather(choose, type, depth + 1), type);
    const DType through = random_type(choose);
    return cast(type, cast(through, make(choose.part(), loaded_type(through), depth)));
  }

  Expr shifted(Chooser& choose, DType type, int depth) {
    const Index outer = reach_;
    Index offsets;
    for (std::int64_t& reach : reach_) {
      offsets.push_back(choose.around_zero(reach));
      reach -= std::abs(offsets[offsets.size() - 1]);
    }
    ++shifts_;
    const Expr value = make(choose.part(), type, depth);
    --shifts_;
    reach_ = outer;
    return shift(value, offsets);
  }

  Expr reduction(Chooser& choose, DType type, int depth) {
    static const std::array names{Symbol("i"), Symbol("j")};
    const Symbol& index = names[indices_.size()];
    const int begin = choose.around_zero(1);
    const Expr end = choose.one_in(2) ? floor_mod(make(choose.part(), i64, 1), 4) : choose.below(5);
    indices_.emplace_back(index);
    const Expr value = make(choose.part(), type, depth);
    indices_.pop_back();
    if (type == boolean) return choose.among({any_over, all_over})(index, begin, end, value);
    return cast(type, choose.among({sum_over, product_over, min_over, max_over})(index, begin, end, value));
  }

  /// An index of data, coordinates or a loop that may be out of range, in a load that is then discarded.
  Typed guarded_gather(Chooser& choose, const Table& constants) {
    Expr index = cast(i8, load(choose, i32, 0).value);
    if (words_.rank > 0 && choose.one_in(2)) index = coord(choose.below(words_.rank));
    if (!indices_.empty() && choose.one_in(2)) index = choose.among(indices_);
    index = cast(i64, index) + choose.around_zero(2);
    if (words_.tables.empty() || choose.one_in(3))
      return {where(index >= 0 && index < 5, cast(i32, constants[index]), 0), i32};
    const Field& table = choose.among(words_.tables);
    const Index& shape = table.options().shape;
    const Typed value = element(choose, table.at(std::vector<Expr>(shape.size(), index)), 0);
    return {where(index < 0 || index >= std::ranges::min(shape), cast(value.type, 0), value.value), value.type};
  }

  Typed gather(Chooser& choose, DType type, int depth) {
    static const Table constants("constants", {3, 0, 100, 7, 1});
    const int kind = choose.below(5);
    if (kind == 0) return load(choose, type, depth);
    if (kind == 4) return guarded_gather(choose, constants);
    if (kind == 1 || words_.tables.empty()) return {cast(i32, constants[index_below(choose.part(), 5, depth)]), i32};
    const Field& table = choose.among(words_.tables);
    std::vector<Expr> indices;
    for (const std::int64_t extent : table.options().shape)
      indices.push_back(index_below(choose.part(), extent, depth));
    return element(choose, table.at(indices), 0);
  }

  const Vocabulary& words_;
  Index reach_;  // what the shifts around the current node have left
  int shifts_ = 0;
  std::vector<Expr> indices_;
  std::vector<Typed> shared_;
};

}  // namespace

DType random_type(Chooser& choose) {
  return choose.among({f64, f32, i32, f64, f32, i64, f64, f32, u8, i8, i16, u16, u32, u64, boolean, f16, bf16});
}

Expr random_formula(Chooser choose, const Vocabulary& words, DType type, int depth) {
  return FormulaMaker(words).make(choose, type, depth);
}

}  // namespace weft::test
