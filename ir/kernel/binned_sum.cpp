#include "weft/ir/kernel/binned_sum.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace weft::detail {
namespace {

__extension__ using WideCount = __int128;

constexpr int f64_fraction_bits = 52;
constexpr std::int64_t infinite_exponent = 0x7ff;
constexpr std::int64_t bin_mask = (std::int64_t{1} << BinnedSum::bin_bits) - 1;

double with_biased_exponent(std::int64_t exponent) { return std::bit_cast<double>(exponent << f64_fraction_bits); }

/// The f64 nearest to `number` * 2^(`shift` - 1074). A number that was cut short has its lowest bit set.
double nearest_f64(WideCount number, std::int64_t shift, bool flush_denormals) {
  if (number == 0) return 0;
  // Signs and roundings are as good as random, so none of them takes a branch.
  const WideCount sign = number >> 127;
  WideCount size = (number ^ sign) - sign;
  const auto top = static_cast<std::uint64_t>(size >> 64);
  const int zeros = top != 0 ? std::countl_zero(top) : 64 + std::countl_zero(static_cast<std::uint64_t>(size));
  size <<= zeros - 1;
  const std::uint64_t leading =
      static_cast<std::uint64_t>(size >> 64) | static_cast<std::uint64_t>(static_cast<std::uint64_t>(size) != 0);

  constexpr int spare_bits = 63 - (f64_fraction_bits + 1);
  const std::int64_t exponent = shift + 128 - zeros - f64_fraction_bits;  // biased, and below 1 for a denormal
  std::uint64_t bits = 0;
  if (exponent > 0) {
    const std::uint64_t rounded = (leading + (1 << (spare_bits - 1)) - 1 + (leading >> spare_bits & 1)) >> spare_bits;
    // Its leading bit completes the exponent.
    bits = std::min((static_cast<std::uint64_t>(exponent - 1) << f64_fraction_bits) + rounded,
                    static_cast<std::uint64_t>(infinite_exponent) << f64_fraction_bits);
  } else if (!flush_denormals) {
    bits = leading >> (spare_bits + 1 - exponent);  // exactly, as no unit is smaller than the least denormal
  }
  return std::bit_cast<double>(bits | static_cast<std::uint64_t>(sign) << 63);
}

}  // namespace

void BinnedSum::raise_to(std::int64_t wanted) {
  if (wanted <= shift) return;
  const std::int64_t rise = (wanted - shift) / bin_bits;
  for (std::int64_t bin = 0; bin < bins; ++bin) {
    low[bin] = bin + rise < bins ? low[bin + rise] : 0;
    high[bin] = bin + rise < bins ? high[bin + rise] : 0;
  }
  shift = wanted;
}

double BinnedSum::make_room(double term) {
  const std::int64_t exponent = std::bit_cast<std::int64_t>(term) >> f64_fraction_bits & infinite_exponent;
  if (exponent == infinite_exponent) {
    infinities |= (term < 0 ? 0 : positive_infinity) | (term > 0 ? 0 : negative_infinity);
    return 0;
  }
  raise_to((exponent - unshifted_exponent) / bin_bits * bin_bits);
  return term;
}

void BinnedSum::carry() {
  for (int bin = 0; bin < bins; ++bin) {
    high[bin] += low[bin] >> bin_bits;
    low[bin] &= bin_mask;
  }
}

void BinnedSum::add(double term) {
  double rest = make_room(term);
  rest *= with_biased_exponent(scale_exponent - shift);
  for (int bin = bins; bin-- > 0;) {
    const double unit = with_biased_exponent(1023 + unit_exponent + bin * bin_bits);
    const double units = std::rint(rest / unit);
    low[bin] += static_cast<std::int64_t>(units);
    rest -= units * unit;
  }
  carry();
}

void BinnedSum::join(const BinnedSum& other) {
  BinnedSum raised = other;
  raised.raise_to(shift);
  raise_to(other.shift);
  for (int bin = 0; bin < bins; ++bin) {
    low[bin] += raised.low[bin];
    high[bin] += raised.high[bin];
  }
  infinities |= other.infinities;
  carry();
}

double BinnedSum::result(bool flush_denormals) const {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (infinities == positive_infinity) return infinity;
  if (infinities == negative_infinity) return -infinity;
  if (infinities != 0) return std::numeric_limits<double>::quiet_NaN();

  // The total is upper * 2^80 + lower, which may exceed 128 bits.
  const WideCount middle = WideCount{low[1]} + high[0] + (low[0] >> bin_bits);
  const WideCount upper = (WideCount{high[2]} << bin_bits) + low[2] + high[1] + (middle >> bin_bits);
  const WideCount lower = (middle & bin_mask) << bin_bits | (low[0] & bin_mask);
  constexpr WideCount short_upper = WideCount{1} << 45;
  if (upper > -short_upper && upper < short_upper)
    return nearest_f64((upper << 2 * bin_bits) + lower, shift, flush_denormals);
  const int inexact = static_cast<std::uint64_t>(lower) != 0 ? 1 : 0;
  return nearest_f64(upper << (2 * bin_bits - 64) | lower >> 64 | inexact, shift + 64, flush_denormals);
}

BinnedSum BinnedSum::load(const std::uint64_t* first, std::int64_t stride) {
  const auto word = [&](int number) { return static_cast<std::int64_t>(first[number * stride]); };
  return {{word(0), word(1), word(2)}, {word(3), word(4), word(5)}, word(6), word(7)};
}

void BinnedSum::store(std::uint64_t* first, std::int64_t stride) const {
  const auto all = std::bit_cast<std::array<std::uint64_t, words>>(*this);
  for (int word = 0; word < words; ++word) first[word * stride] = all[word];
}

BinnedSum join_binned_pieces(const std::uint64_t* first, std::int64_t stride, std::int64_t pieces) {
  BinnedSum sum = BinnedSum::load(first, stride);
  for (std::int64_t piece = 1; piece < pieces; ++piece)
    sum.join(BinnedSum::load(first + piece * BinnedSum::words * stride, stride));
  return sum;
}

void round_binned_pieces(std::span<std::uint64_t> firsts, std::int64_t stride, std::int64_t pieces,
                         bool flush_denormals) {
  for (std::uint64_t& first : firsts)
    first = std::bit_cast<std::uint64_t>(join_binned_pieces(&first, stride, pieces).result(flush_denormals));
}

}  // namespace weft::detail
