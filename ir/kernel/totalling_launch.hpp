// `Launch::run` gives rounded results, but tiles, blocks and ranks must join their totals before anything is rounded.
#pragma once

#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/kernel/total.hpp"

namespace weft::detail {

/// What all of Weft's own launches are.
class TotallingLaunch : public Launch {
 public:
  void run(std::span<Scalar> results, void* stream) const final;

  /// Runs the kernel, and joins its cells to `totals`, which has one for each of the body's reductions.
  virtual void run_into(std::span<Total> totals, void* stream) const = 0;

 protected:
  explicit TotallingLaunch(std::vector<Total> empty) : empty_(std::move(empty)) {}

  /// The totals of no cells.
  [[nodiscard]] const std::vector<Total>& empty() const { return empty_; }

 private:
  std::vector<Total> empty_;
};

/// `run_into` for any launch. If a user's wrapper returns what a launch of Weft's gave it on this thread, the totals
/// are those of that launch. Any other result counts as one term.
void run_into(const Launch& launch, std::span<Total> totals, void* stream);

}  // namespace weft::detail
