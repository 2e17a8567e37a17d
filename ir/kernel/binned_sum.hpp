// A float sum that does not depend on the order of its terms, after Demmel and Nguyen's reproducible summation.
//
// The bits of all f64 are dealt to bins of 40, on one fixed grid. A sum keeps the highest bin that any of its terms
// reaches, and the two below. Each term is cut into a whole number of units of each bin, and those add up exactly:
//
//   term      3 * 2^-34 + 5 * 2^-74 + 2^-114 + 2^-200
//   bins      3           5           1        (too small)
//
// How a term is cut depends on that term alone, and no bin carries into another. So when a larger term moves the bins
// up, the one that drops out takes with it just what would never have been added.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace weft::detail {

/// Generated code keeps the same words. All are 0 in the sum of no terms.
struct BinnedSum {
  static constexpr int bins = 3;
  static constexpr int bin_bits = 40;
  static constexpr int words = 2 * bins + 2;

  /// How many terms `low` takes between two carries.
  static constexpr std::int64_t most_uncarried_terms = std::int64_t{1} << 22;

  // A term is first multiplied by the power of two with the biased exponent `scale_exponent - shift`. The unit of the
  // lowest bin is then 2^`unit_exponent`, so that nothing overflows or is denormal, however large or small the terms.
  static constexpr int scale_exponent = 2037;
  static constexpr int unit_exponent = -60;
  static constexpr double scaled_limit = 0x1p59;  ///< the bins hold scaled terms below this

  /// Added to what is left of a scaled term, these round it to units of each bin, which stand in the sum's low bits.
  static constexpr std::array<double, bins> rounders{0x1.8p-8, 0x1.8p32, 0x1.8p72};

  /// A term with the biased exponent e needs a `shift` of e - `unshifted_exponent`, rounded down to whole bins.
  static constexpr int unshifted_exponent = 28;

  static constexpr std::int64_t positive_infinity = 1;
  static constexpr std::int64_t negative_infinity = 2;

  std::array<std::int64_t, bins> low{};  ///< bin k holds low[k] + 2^40 * high[k] units, the lowest bin first
  std::array<std::int64_t, bins> high{};
  std::int64_t shift = 0;       ///< the lowest bin's unit is 2^(shift - 1074)
  std::int64_t infinities = 0;  ///< those that were met; a NaN counts as both

  /// A denormal term counts as 0 if the thread's float mode flushes it.
  void add(double term);
  void join(const BinnedSum& other);

  /// The exact total of the bins, rounded to nearest even in any float mode.
  [[nodiscard]] double result(bool flush_denormals) const;

  /// Moves the bins up until they hold the term, and returns it. One that is not finite is noted, and 0 returned.
  double make_room(double term);
  void carry();

  /// The words lie `stride` apart.
  static BinnedSum load(const std::uint64_t* first, std::int64_t stride = 1);
  void store(std::uint64_t* first, std::int64_t stride = 1) const;

 private:
  void raise_to(std::int64_t wanted);
};

/// The sum of an element's pieces, whose words lie `stride` apart from `first` on.
BinnedSum join_binned_pieces(const std::uint64_t* first, std::int64_t stride, std::int64_t pieces);

/// Replaces the first word of each element by the bits of that sum's result.
void round_binned_pieces(std::span<std::uint64_t> firsts, std::int64_t stride, std::int64_t pieces,
                         bool flush_denormals);

}  // namespace weft::detail
