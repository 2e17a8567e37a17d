#include "tests/support/random/random_tensor_step.hpp"

#include <random>

#include "tests/support/kernels.hpp"

namespace weft::test {
namespace {

struct TensorState {
  std::vector<Tensor> arrays;
  Tensor time;
};

class TensorStepWriter {
 public:
  TensorStepWriter(std::uint64_t seed, const TensorState& state, const Tensor& profile)
      : engine_(seed), pool_(state.arrays), time_(state.time), profile_(profile), is_local_(below(3) > 0) {}

  TensorState run() {
    const std::size_t count = pool_.size();
    for (std::int64_t left = 2 + below(8); left > 0; --left) {
      const Tensor next = next_tensor(pool_[pool_.size() - 1 - below(2)]);
      const std::array<Tag, 3> labels{tags::stored, tags::inlined, Tag{"part", "a"}};
      const std::int64_t choice = below(16);
      pool_.push_back(choice < std::ssize(labels) ? next.tagged(labels[choice]) : next);
    }
    TensorState next{{pool_.back()}, time_ + 0.25};
    while (next.arrays.size() < count) next.arrays.push_back(any_tensor());
    std::ranges::rotate(next.arrays, next.arrays.begin() + below(std::ssize(next.arrays)));
    return next;
  }

 private:
  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(engine_() % count); }
  Tensor any_tensor() { return pool_[below(std::ssize(pool_))]; }

  static Selection along(int axis, const Slice& slice) {
    std::vector<Slice> slices(axis);
    slices.push_back(slice);
    return slices;
  }

  /// Two corners of a tensor that has grown.
  static Tensor difference_of(const Tensor& padded, const Index& shape) {
    std::vector<Slice> lower, upper;
    for (const std::int64_t extent : shape) {
      lower.push_back({0, extent});
      upper.push_back({-extent});
    }
    return 0.5 * padded[upper] - 0.25 * padded[lower];
  }

  Tensor next_tensor(const Tensor& a) {
    const Tensor b = any_tensor();
    const auto axis = static_cast<int>(below(a.rank()));
    const std::int64_t width = 1 + below(4) / 2, shift = below(5) - 2;
    const auto mode = static_cast<PadMode>(below(4));
    const auto cut = [&](const Tensor& whole, const Slice& slice) { return whole[along(axis, slice)]; };
    std::vector<GhostLayers::Sides> widths(a.rank(), below(3) / 2);
    widths[axis] = width;
    const Slice inner{1, -1}, lower{{}, -1}, upper{1};
    switch (below(is_local_ ? 15 : 20)) {
      case 0: return clip(a * b, -2, 2) + time_;
      case 1: return where(a > b, a - 0.3, b / 3) * profile_;
      case 2: return sqrt(abs(a)) / (1 + abs(b));
      case 3: return 0.5 * (roll(a, shift, axis) - b);
      case 4: return roll(roll(a, 1, 0), shift, axis) - roll(b, -1, axis);
      case 5:
      case 6: return difference_of(pad(a, widths, mode), a.shape());
      case 7: return difference_of(pad(a, widths, shift), a.shape());
      case 8: return difference_of(pad(pad(a, widths, mode), 1, static_cast<PadMode>(below(4))), a.shape());
      case 9: return difference_of(concatenate({-cut(a, {0, width}), a, 2 * cut(b, {-1})}, axis), a.shape());
      case 10: return difference_of(concatenate({cut(a, {-width}), a, cut(a, {0, width})}, axis), a.shape());
      case 11: return b.with(along(axis, inner), 0.5 * (cut(a, {2}) + cut(a, {0, -2})));
      case 12: return a.with(along(axis, {0, 1}), cut(a, {1, 2})).with(along(axis, {-1}), time_);
      case 13: return a.with_added(along(axis, {3, 5}), cut(b, {2, 4}));
      case 14: {
        const Tensor flux = sqrt(abs(cut(a, upper) - cut(b, lower)));
        return a.with_added(along(axis, inner), cut(flux, upper) - cut(flux, lower));
      }
      case 15: return a / (1 + max(abs(b)));
      case 16: return b - min(a, axis, {.keepdims = true});
      case 17: return 0.01 * cumsum(a, axis);
      case 18: return maximum(a, cut(b, {.step = -1}));
      default: return a - cut(b, {4, 5}) + roll(b, a.shape()[axis] / 2, axis);
    }
  }

  std::mt19937_64 engine_;
  std::vector<Tensor> pool_;
  Tensor time_;
  Tensor profile_;
  bool is_local_;  // so that tiles can take it
};

}  // namespace

RandomTensorStep::RandomTensorStep(std::uint64_t seed) : seed_(seed) {
  std::mt19937_64 engine(~seed);
  const std::size_t rank = std::array{1U, 2U, 2U, 2U, 3U}[engine() % 5];
  const std::int64_t shortest = std::array{4100, 65, 17}[rank - 1];
  while (shape_.size() < static_cast<int>(rank)) shape_.push_back(shortest + static_cast<std::int64_t>(engine() % 6));
}

std::vector<Array> RandomTensorStep::run_in(const ArrayContext& context) const {
  std::mt19937_64 engine(seed_ + (1ULL << 32));
  const DType type = engine() % 4 == 0 ? f32 : f64;
  const auto start = [&](double salt) {
    return context.thaw(
        filled(shape_, {.dtype = type}, [&](const Index& at) { return std::sin(salt * scattered(at)); }));
  };
  TensorState state{{start(1), start(2)}, 0.5};
  if (engine() % 2 == 0) state.arrays.push_back(start(3));
  const Tensor profile = cast(type, context.linspace(0.5, 1, shape_[shape_.size() - 1]));

  // Tiles are refused if they cannot take effect.
  const auto run = [&, form = engine() % 4, steps = 2 + static_cast<int>(engine() % 4)](const PlanOptions& plan) {
    const auto step = context.compile(
        [&](const TensorState& now, const Tensor& weights) { return TensorStepWriter(seed_, now, weights).run(); },
        {.plan = plan});
    TensorState last = state;
    for (int k = 0; form == 0 && k < steps; ++k) last = step(last, profile);
    for (int k = 0; form == 1 && k < steps; ++k) last = step(std::exchange(last, {}), profile);
    if (form >= 2) last = step.repeated(steps)(last, profile);
    last.arrays.push_back(last.time);
    return context.freeze(last.arrays);
  };
  PlanOptions tiled{.tile_shape = Index::filled(shape_.size(), 8)};
  tiled.tile_shape[0] = shape_.size() == 1 ? 512 : 0;
  try {
    if (engine() % 4 > 0) return run(tiled);
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("'tile_shape'") == std::string_view::npos) throw;
  }
  return run({});
}

bool have_same_bits(const Array& a, const Array& b) {
  bool same = a.shape() == b.shape() && a.dtype() == b.dtype();
  inspect(a, [&](const Buffer& first) {
    inspect(b, [&](const Buffer& second) {
      for_each_point(first.box, [&](const Index& at) {
        same = same && same_bits(read_element(first, at), read_element(second, at));
      });
    });
  });
  return same;
}

}  // namespace weft::test
