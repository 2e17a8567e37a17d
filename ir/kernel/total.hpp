#pragma once

#include <span>
#include <vector>

#include "weft/ir/kernel/binned_sum.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft::detail {

/// What a reduction has gathered from some of its cells. However the cells are dealt to totals, and in whatever order
/// those are joined, the result has the same bits, but for a float product or a sum under `Math::Fast`.
///
/// It may be copied as bytes. `add` and `join` compute in the thread's float mode.
class Total {
 public:
  Total() = default;

  /// Of no cells. `type` is the one that the reduction accumulates in.
  Total(Combine combine, DType type, bool flush_denormals);

  void add(Scalar term);
  void join(const Total& other);

  /// Joins a total that generated code has left, in as many words as `words_of_total` says.
  void join(const std::uint64_t* words);

  [[nodiscard]] Scalar result() const;

  /// Null unless it is a binned sum.
  [[nodiscard]] BinnedSum* bins() { return combine_ == Combine::binned_sum ? &bins_ : nullptr; }

 private:
  Combine combine_ = Combine::sum;
  bool flush_denormals_ = false;
  Scalar plain_;
  BinnedSum bins_;
};

/// Any total but a binned sum lies in the low bytes of one 64-bit word.
constexpr int words_of_total(Combine combine) { return combine == Combine::binned_sum ? BinnedSum::words : 1; }

/// Where the total of a reduction starts, if those of a body follow each other. For the last + 1, the words of all.
int first_word_of_total(const Body& body, std::size_t reduction);

/// One for each of the function's reductions.
std::vector<Total> empty_totals(const KernelFunction& function);

/// Joins each share to the total at its position, if there is one.
void join_totals(std::span<Total> totals, std::span<const Total> shares);

}  // namespace weft::detail
