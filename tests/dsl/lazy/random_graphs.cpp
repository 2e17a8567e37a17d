// The lazy context, which fuses and compiles, against the eager one in the interpreter.
#include <random>

#include "tests/support/kernels.hpp"
#include "tests/support/random/compare.hpp"
#include "tests/support/random/random_tensor_step.hpp"

namespace weft::test {
namespace {

/// One seed gives one graph in any context. Sums are of integers, so that their order does not matter.
class RandomGraph {
 public:
  RandomGraph(const ArrayContext& context, std::uint64_t seed) : context_(context), engine_(seed) {}

  std::vector<Tensor> inputs() {
    Index shape;
    const bool is_large = below(4) == 0;
    const std::int64_t rank = is_large ? 2 + below(2) : 1 + below(3);
    const std::int64_t shortest = !is_large ? 1 : rank == 2 ? 66 : 17;
    while (shape.size() < rank) shape.push_back(shortest + below(6));
    return {context_.thaw(filled(shape, {.dtype = below(2) == 0 ? f64 : f32})),
            context_.thaw(filled(shape, {.dtype = i32}))};
  }

  std::vector<Tensor> grow(std::vector<Tensor> pool) {
    pool_ = std::move(pool);
    while (pool_.size() < 14) {
      const Tensor next = next_tensor(pool_[pool_.size() - 1 - below(2)]);
      if (next.rank() == 0 || next.rank() > 4 || next.size() > 20'000 || (next.size() == 0 && below(8) > 0)) continue;
      const std::array<Tag, 4> labels{tags::stored, tags::inlined, Tag{"part", "a"}, Tag{"part", "b"}};
      const std::int64_t choice = below(12);
      pool_.push_back(choice < std::ssize(labels) ? next.tagged(labels[choice]) : next);
    }
    return {pool_.end() - 3, pool_.end()};
  }

 private:
  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(engine_() % count); }

  Tensor partner_of(const Tensor& a) {
    std::vector<Tensor> alike;
    std::ranges::copy_if(pool_, std::back_inserter(alike), [&](const Tensor& b) { return b.shape() == a.shape(); });
    return alike[below(std::ssize(alike))];
  }

  std::vector<Slice> slices(int rank) {
    std::vector<Slice> all(rank);
    for (Slice& slice : all) {
      const std::array<Slice, 7> choices{{{}, {1}, {{}, -1}, {1, -2}, {.step = -1}, {1, {}, 2}, {-2, {}, -3}}};
      slice = choices[below(std::ssize(choices))];
    }
    return all;
  }

  Tensor next_tensor(const Tensor& a) {
    const Tensor b = partner_of(a);
    const auto axis = static_cast<int>(below(a.rank()));
    const std::int64_t extent = a.shape()[axis], small = below(7) - 3;
    const std::vector<Slice> part = slices(a.rank());
    const auto mode = static_cast<PadMode>(below(4));
    std::vector<Selection::Entry> picks(axis, Slice{});
    switch (below(a.size() == 0 ? 6 : 20)) {
      case 0: return a * b + small;
      case 1: return where(a > b, a - 0.3, b / 3);
      case 2: return roll(a, small, axis) - b;
      case 3: return transpose(a);
      case 4: return concatenate({a, b, a}, axis);
      case 5: return pad(a, 1, small);
      case 6: return a[part];
      case 7: return a.with(part, b[part] * 2);
      case 8: return pad(a, std::abs(small), mode);
      case 9: return stack({a, b + 1}, axis);
      case 10: return reshape(a, {extent, -1});
      case 11: return b - max(a, axis, {.keepdims = true});
      case 12: return sum(cast(i16, a), axis);
      case 13: return einsum("i...,i...->...", cast(i32, a), cast(i8, b));
      case 14: return maximum(a, b[{ellipsis, Slice{.step = -1}}]);
      case 15: return roll(a, small * 11) + roll(b, extent / 2, axis);
      case 16: return cumsum(a, axis);
      case 17:
      case 18: {
        picks.emplace_back(context_.arange(extent + 2) * 3 % (2 * extent) - extent);
        const Tensor values = cast(a.dtype(), b[picks] * 2 + (context_.arange(a[picks].shape()[a.rank() - 1]) % 3));
        return small < 0 ? a.with(picks, values) : a.with_added(picks, values);
      }
      default: picks.emplace_back(context_.arange(extent + 1) * 5 % (2 * extent) - extent); return a[picks];
    }
  }

  ArrayContext context_;
  std::mt19937_64 engine_;
  std::vector<Tensor> pool_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(device_random_graphs)

BOOST_AUTO_TEST_CASE(lazy_and_eager_contexts_agree) {
  const EagerContext eager(Device::host(), {.jit = interpreter_jit()});
  const LazyContext lazy(default_device());
  for (const std::uint64_t seed : random_seeds(lazy.device().is_host() ? 30 : 4)) {
    BOOST_TEST_CHECKPOINT("seed " << seed);
    const auto results_in = [&](const ArrayContext& context) {
      RandomGraph graph(context, seed);
      const std::vector<Tensor> inputs = graph.inputs();
      const auto grow = [&](const std::vector<Tensor>& pool) { return graph.grow(pool); };
      return context.freeze(seed % 2 == 0 ? grow(inputs) : context.compile(grow)(inputs));
    };
    BOOST_CHECK_MESSAGE(std::ranges::equal(results_in(eager), results_in(lazy), have_same_bits), "seed " << seed);
  }
}

BOOST_AUTO_TEST_CASE(time_steps_agree_in_loops_and_tiles) {
  const EagerContext eager(Device::host(), {.jit = interpreter_jit()});
  const LazyContext lazy(default_device());
  std::vector<std::uint64_t> seeds = random_seeds(lazy.device().is_host() ? 12 : 1);
  seeds.push_back(105);  // a wall that reads another tensor, in a loop whose state has its corners read
  for (const std::uint64_t seed : seeds) {
    BOOST_TEST_CHECKPOINT("seed " << seed);
    const RandomTensorStep step(seed);
    BOOST_CHECK_MESSAGE(std::ranges::equal(step.run_in(eager), step.run_in(lazy), have_same_bits), "seed " << seed);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
