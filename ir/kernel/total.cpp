#include "weft/ir/kernel/total.hpp"

#include "weft/ir/kernel/arithmetic.hpp"

namespace weft::detail {

Total::Total(Combine combine, DType type, bool flush_denormals)
    : combine_(combine),
      flush_denormals_(flush_denormals),
      plain_(combine == Combine::binned_sum ? Scalar() : identity_of(combine, type)) {}

void Total::add(Scalar term) {
  if (combine_ == Combine::binned_sum) {
    bins_.add(term.as<double>());
  } else {
    plain_ = evaluate(op_of(combine_), plain_, term);
  }
}

void Total::join(const Total& other) { combine_ == Combine::binned_sum ? bins_.join(other.bins_) : add(other.plain_); }

void Total::join(const std::uint64_t* words) {
  combine_ == Combine::binned_sum ? bins_.join(BinnedSum::load(words)) : add(Scalar::from_bits(plain_.dtype(), *words));
}

Scalar Total::result() const {
  return combine_ == Combine::binned_sum ? Scalar(bins_.result(flush_denormals_)) : plain_;
}

int first_word_of_total(const Body& body, std::size_t reduction) {
  int words = 0;
  for (const Reduction& earlier : std::span(body.reductions).first(reduction)) words += words_of_total(earlier.combine);
  return words;
}

std::vector<Total> empty_totals(const KernelFunction& function) {
  const Body& body = function.body();
  std::vector<Total> totals;
  totals.reserve(body.reductions.size());
  for (const Reduction& reduction : body.reductions)
    totals.emplace_back(reduction.combine, body[reduction.value].type, function.config().flush_denormals);
  return totals;
}

void join_totals(std::span<Total> totals, std::span<const Total> shares) {
  for (std::size_t i = 0; i < totals.size(); ++i) totals[i].join(shares[i]);
}

}  // namespace weft::detail
