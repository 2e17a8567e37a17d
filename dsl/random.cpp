#include "weft/dsl/random.hpp"

#include <algorithm>
#include <numbers>

#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/formula/expr_node.hpp"

namespace weft {
namespace {

using PhiloxWords = std::array<Expr, 4>;

/// Each use has blocks of its own, so that draws of different kinds are independent.
enum class RandomUse : std::uint8_t { bits, uniform_f32, uniform_f64, normal_f32, normal_f64 };
constexpr int random_use_bits = 3;
constexpr int random_draws = 1 << 24;

/// Spreads the streams of one seed over the keys, far from those of nearby seeds.
constexpr std::uint64_t stream_stride = 0xD1342543DE82EF95;

/// A float would silently lose the low bits of a large seed or step.
Expr whole_number(std::string_view role, const Expr& value) {
  if (const detail::ExprNode& node = value.node(); node.op == detail::Op::input) {
    const auto& symbol = node.as<Symbol>();
    if (!is_integer(symbol.dtype().value_or(f64))) {
      detail::fail("the ", role, " of random numbers must be an integer, but ", detail::quote(symbol.name()),
                   " is not; declare it as Symbol(\"", symbol.name(), "\", i64)");
    }
  }
  return cast(u64, value | 0);
}

/// The first three words of the counter hold the coordinates side by side, axis 0 in the lowest bits.
Expr cell_word(int rank, int word) {
  Expr packed = cast(u32, 0);
  for (int axis = 0; axis < rank; ++axis) {
    const int width = std::min(96 / rank, 64);
    const int position = axis * width - 32 * word;
    if (position >= 32 || position + width <= 0) continue;
    const Expr field = cast(u64, coord(axis)) & (~std::uint64_t{0} >> (64 - width));
    packed |= cast(u32, position >= 0 ? field << position : field >> -position);
  }
  return packed;
}

PhiloxWords random_block(const PhiloxWords& counter, const Expr& key, RandomUse use, int draw, int draws_per_block) {
  if (draw < 0 || draw >= random_draws) {
    detail::fail("'draw' must be from 0 to ", random_draws - 1, ", but is ", draw);
  }
  const std::uint64_t stream = (draw / draws_per_block << random_use_bits) + static_cast<int>(use);
  const Expr stream_key = key + stream * stream_stride;
  return philox(counter, {stream_key, stream_key >> 32});
}

int floats_per_block(DType type) {
  if (type != f32 && type != f64) detail::fail("random numbers are 'f32' or 'f64', but ", type, " was asked for");
  return 16 / size_of(type);
}

/// Every step is exact. Conversions go through i32, which all vector units convert in one instruction.
Expr unit_interval(const PhiloxWords& words, DType type, int position) {
  const auto top = [&](int word, int bits) { return cast(type, cast(i32, words[word] >> (32 - bits))); };
  if (type == f32) return cast(f32, top(position, 24) * 0x1p-24);
  return top(2 * position, 27) * 0x1p-27 + top(2 * position + 1, 26) * 0x1p-53;
}

}  // namespace

std::array<Expr, 4> philox(const std::array<Expr, 4>& counter, const std::array<Expr, 2>& key) {
  PhiloxWords words;
  std::ranges::transform(counter, words.begin(), [](const Expr& word) { return cast(u32, word); });
  Expr key0 = cast(u32, key[0]);
  Expr key1 = cast(u32, key[1]);
  for (int round = 0; round < 10; ++round) {
    const Expr first = cast(u64, words[0]) * 0xD2511F53U;
    const Expr second = cast(u64, words[2]) * 0xCD9E8D57U;
    words = {cast(u32, second >> 32) ^ words[1] ^ key0, cast(u32, second), cast(u32, first >> 32) ^ words[3] ^ key1,
             cast(u32, first)};
    key0 += 0x9E3779B9U;
    key1 += 0xBB67AE85U;
  }
  return words;
}

Random::Random(int rank, const Expr& seed, const Expr& step) {
  if (rank < 0 || rank > limits::axes) {
    detail::fail("'Random' takes a rank from 0 to ", limits::axes, ", but was given ", rank);
  }
  const Expr time = whole_number("step", step);
  counter_ = {cell_word(rank, 0), cell_word(rank, 1), cell_word(rank, 2), time};
  // The counter has room for half of the step. The upper half numbers streams, above those of the draws.
  key_ = whole_number("seed", seed) + (time >> 32 << 32) * stream_stride;
}

Expr Random::bits(int draw) const { return random_block(counter_, key_, RandomUse::bits, draw, 4)[draw % 4]; }

Expr Random::uniform(DType type, int draw) const {
  const int count = floats_per_block(type);
  const RandomUse use = type == f32 ? RandomUse::uniform_f32 : RandomUse::uniform_f64;
  return unit_interval(random_block(counter_, key_, use, draw, count), type, draw % count);
}

Expr Random::normal(DType type, int draw) const {
  const int count = floats_per_block(type);
  const RandomUse use = type == f32 ? RandomUse::normal_f32 : RandomUse::normal_f64;
  const PhiloxWords words = random_block(counter_, key_, use, draw, count);
  // Box-Muller: two uniform numbers give two normal ones.
  const int pair = draw % count / 2 * 2;
  const Expr radius = sqrt(-2 * log(1 - unit_interval(words, type, pair)));
  const Expr angle = 2 * std::numbers::pi * unit_interval(words, type, pair + 1);
  return radius * (draw % 2 == 0 ? cos(angle) : sin(angle));
}

}  // namespace weft
