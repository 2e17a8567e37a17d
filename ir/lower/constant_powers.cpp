#include "weft/ir/lower/constant_powers.hpp"

#include <cmath>

namespace weft::detail {
namespace {

/// Each rounding adds at most an ulp to the result, and the last one half an ulp. A root halves what came before it.
constexpr double most_roundings = 4;

/// Longer chains of products with their errors take as long as `pow`.
constexpr int most_carried_power = 32;

class PowerBuilder {
 public:
  PowerBuilder(BodyBuilder& builder, NodeId base) : builder_(builder), base_(base) {}

  std::optional<NodeId> whole_power(int power, Math math) {
    if (power > 0 && power - 1 <= most_roundings) return product(base_, power);
    // The reciprocal comes first, since the other order would leave the range of floats before the result does.
    if (power == -1 || power == -2) return product(reciprocal(base_), -power);
    if (power == -3) return builder_.apply(Op::div, product(reciprocal(base_), 2), base_);
    if (power == 0 || math == Math::Strict) return std::nullopt;
    return carried_power(power);
  }

  std::optional<NodeId> quarters_power(double power) {
    const int whole = static_cast<int>(std::abs(power));
    const double fraction = std::abs(power) - whole;
    const double in_root = fraction == 0.5 ? 1 : fraction == 0.25 ? 1.5 : 3.5;
    if (in_root + whole + (power < 0 ? 1 : 0) > most_roundings || power < -2) return std::nullopt;

    const NodeId size = builder_.apply(Op::abs, base_);
    const NodeId operand = builder_.select(builder_.apply(Op::eq, base_, number(-HUGE_VAL)), number(HUGE_VAL), base_);
    const NodeId half = builder_.apply(Op::abs, builder_.apply(Op::sqrt, operand));
    NodeId root = fraction == 0.5 ? half : builder_.apply(Op::sqrt, half);
    if (fraction == 0.75) root = multiply(half, root);
    if (power < 0) return whole == 0 ? reciprocal(root) : builder_.apply(Op::div, reciprocal(root), size);
    return whole == 0 ? root : multiply(product(size, whole), root);
  }

 private:
  /// A rounded value, and what it lacks.
  struct Carried {
    NodeId value;
    NodeId error = no_node;
  };

  NodeId number(double value) { return builder_.constant(Scalar(value).cast(builder_.type_of(base_))); }
  NodeId multiply(NodeId a, NodeId b) { return builder_.apply(Op::mul, a, b); }
  NodeId reciprocal(NodeId a) { return builder_.apply(Op::div, number(1), a); }

  NodeId product(NodeId factor, int count) {
    if (count == 1) return factor;
    if (count % 2 == 1) return multiply(product(factor, count - 1), factor);
    const NodeId half = product(factor, count / 2);
    return multiply(half, half);
  }

  /// Adds to `sum`, which may be no node, what the errors of two factors add to their product.
  NodeId with_errors(NodeId sum, const Carried& a, const Carried& b) {
    for (const auto& [value, error] : {Carried{a.value, b.error}, Carried{b.value, a.error}}) {
      if (error != no_node) sum = sum == no_node ? multiply(value, error) : builder_.apply(Op::fma, value, error, sum);
    }
    return sum;
  }

  /// The two factors of a power above 1.
  std::pair<Carried, Carried> factors(const Carried& base, int count) {
    if (count % 2 == 1) return {carried_product(base, count - 1), base};
    const Carried half = carried_product(base, count / 2);
    return {half, half};
  }

  Carried carried_product(const Carried& base, int count) {
    if (count == 1) return base;
    const auto [a, b] = factors(base, count);
    const NodeId value = multiply(a.value, b.value);
    return {value, with_errors(builder_.apply(Op::fma, a.value, b.value, builder_.apply(Op::neg, value)), a, b)};
  }

  NodeId carried_power(int power) {
    Carried base{base_};
    if (power < 0) {
      const NodeId inverse = reciprocal(base_);
      base = {inverse, multiply(inverse, builder_.apply(Op::fma, builder_.apply(Op::neg, inverse), base_, number(1)))};
    }
    const auto [a, b] = factors(base, std::abs(power));
    const NodeId plain = multiply(a.value, b.value);
    const NodeId error = with_errors(no_node, a, b);
    // Zeros and infinities have no error to speak of, and keep their signs.
    const NodeId is_small = builder_.apply(Op::lt, builder_.apply(Op::abs, error), builder_.apply(Op::abs, plain));
    return builder_.select(is_small, builder_.apply(Op::fma, a.value, b.value, error), plain);
  }

  BodyBuilder& builder_;
  NodeId base_;
};

}  // namespace

std::optional<NodeId> constant_power(BodyBuilder& builder, NodeId base, NodeId exponent, Math math) {
  const auto power = builder.constant_value(exponent).value_or(Scalar(0)).as<double>();
  if (std::abs(power) > most_carried_power || 4 * power != std::trunc(4 * power)) return std::nullopt;
  PowerBuilder powers(builder, base);
  return power == std::trunc(power) ? powers.whole_power(static_cast<int>(power), math) : powers.quarters_power(power);
}

}  // namespace weft::detail
