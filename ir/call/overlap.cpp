#include "weft/ir/call/overlap.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace weft::detail {
namespace {

WideInt divide_down(WideInt a, WideInt positive) { return a / positive - (a % positive < 0 ? 1 : 0); }
WideInt divide_up(WideInt a, WideInt positive) { return -divide_down(-a, positive); }

WideInt common_divisor(WideInt a, WideInt b) {
  while (b != 0) a = std::exchange(b, a % b);
  return a;
}

/// Tries the largest stride first, since it leaves the others the least choice.
class SumSearch {
 public:
  /// The strides are positive and falling, and each term's factor starts at 0.
  explicit SumSearch(std::vector<StridedTerm> terms) : terms_(std::move(terms)), rest_(terms_.size() + 1) {
    for (std::size_t i = terms_.size(); i-- > 0;) {
      rest_[i] = {rest_[i + 1].largest + terms_[i].stride * terms_[i].highest,
                  common_divisor(terms_[i].stride, rest_[i + 1].divisor)};
    }
  }

  bool may_reach(std::size_t first, WideInt lowest, WideInt highest) {
    if (highest < 0 || lowest > rest_[first].largest) return false;
    if (first == terms_.size() || --budget_ < 0) return true;
    if (divide_up(lowest, rest_[first].divisor) > divide_down(highest, rest_[first].divisor)) return false;
    const WideInt stride = terms_[first].stride;
    const WideInt last = std::min(terms_[first].highest, divide_down(highest, stride));
    for (WideInt factor = std::max<WideInt>(0, divide_up(lowest - rest_[first + 1].largest, stride)); factor <= last;
         ++factor) {
      if (may_reach(first + 1, lowest - factor * stride, highest - factor * stride)) return true;
    }
    return false;
  }

 private:
  struct Rest {
    WideInt largest = 0;
    WideInt divisor = 0;
  };
  std::vector<StridedTerm> terms_;
  std::vector<Rest> rest_;
  int budget_ = 1 << 20;
};

void add_byte_terms(const Buffer& buffer, int sign, std::vector<StridedTerm>& terms) {
  for (int dimension = 0; dimension < buffer.dimensions(); ++dimension) {
    terms.push_back(
        {WideInt{buffer.strides[dimension]} * size_of(buffer.dtype) * sign, 0, buffer.box.extent(dimension) - 1});
  }
}

}  // namespace

bool may_sum_to(std::span<const StridedTerm> given, WideInt lowest, WideInt highest) {
  WideInt smallest = 0;
  WideInt largest = 0;
  for (const StridedTerm& term : given) {
    smallest += term.stride * (term.stride < 0 ? term.highest : term.lowest);
    largest += term.stride * (term.stride < 0 ? term.lowest : term.highest);
  }
  if (highest < smallest || lowest > largest) return false;
  std::vector<StridedTerm> terms(given.begin(), given.end());
  for (StridedTerm& term : terms) term = {std::max(term.stride, -term.stride), 0, term.highest - term.lowest};
  std::ranges::sort(terms, std::greater{}, &StridedTerm::stride);
  std::vector<StridedTerm> merged;
  for (const StridedTerm& term : terms) {
    if (term.stride == 0 || term.highest == 0) continue;
    if (merged.empty() || merged.back().stride != term.stride) merged.push_back({term.stride, 0, 0});
    merged.back().highest += term.highest;
  }
  return SumSearch(std::move(merged)).may_reach(0, lowest - smallest, highest - smallest);
}

bool may_repeat(const std::vector<StridedTerm>& distinct, std::vector<StridedTerm> free) {
  const auto any_difference = [](const StridedTerm& term) {
    return StridedTerm{term.stride, term.lowest - term.highest, term.highest - term.lowest};
  };
  std::ranges::transform(free, free.begin(), any_difference);
  free.reserve(free.size() + distinct.size());
  // The two choices differ, so some term is the last to differ, and by symmetry it grows.
  for (const StridedTerm& term : distinct) {
    free.push_back({term.stride, 1, term.highest - term.lowest});
    if (term.highest > term.lowest && may_sum_to(free, 0, 0)) return true;
    free.back() = any_difference(term);
  }
  return false;
}

bool may_overlap(const Buffer& a, const Buffer& b) {
  if (a.box.empty() || b.box.empty()) return false;
  std::vector<StridedTerm> terms;
  terms.reserve(a.dimensions() + b.dimensions());
  add_byte_terms(a, 1, terms);
  add_byte_terms(b, -1, terms);
  const WideInt gap = WideInt{std::bit_cast<std::uintptr_t>(b.data)} - std::bit_cast<std::uintptr_t>(a.data);
  return may_sum_to(terms, gap - size_of(a.dtype) + 1, gap + size_of(b.dtype) - 1);
}

bool may_overlap_itself(const Buffer& buffer) {
  if (buffer.box.empty()) return false;
  std::vector<StridedTerm> terms;
  terms.reserve(buffer.dimensions());
  add_byte_terms(buffer, 1, terms);
  return may_repeat(terms);
}

}  // namespace weft::detail
