#include "weft/ir/kernel/totalling_launch.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "weft/ir/core/float_mode.hpp"

namespace weft::detail {
namespace {

/// While one lives, it is given the totals behind the results of each `run` on its thread.
struct TotalsListener {
  TotalsListener() : outer(std::exchange(current, this)) {}
  TotalsListener(const TotalsListener&) = delete;
  TotalsListener& operator=(const TotalsListener&) = delete;
  ~TotalsListener() { current = outer; }

  static inline thread_local TotalsListener* current = nullptr;
  TotalsListener* outer;
  std::vector<Total> heard;
};

}  // namespace

void TotallingLaunch::run(std::span<Scalar> results, void* stream) const {
  if (empty_.empty()) {
    run_into({}, stream);
    return;
  }
  std::array<Total, 4> few;  // so that the usual call allocates nothing
  std::vector<Total> many(empty_.size() > few.size() ? empty_.size() : 0);
  const std::span<Total> totals(many.empty() ? few.data() : many.data(), empty_.size());
  std::ranges::copy(empty_, totals.begin());
  run_into(totals, stream);
  std::ranges::transform(totals.first(results.size()), results.begin(), &Total::result);
  if (TotalsListener::current != nullptr) TotalsListener::current->heard.assign(totals.begin(), totals.end());
}

void run_into(const Launch& launch, std::span<Total> totals, void* stream) {
  if (totals.empty()) {
    launch.run({}, stream);
    return;
  }
  if (const auto* own = dynamic_cast<const TotallingLaunch*>(&launch)) {
    own->run_into(totals, stream);
    return;
  }
  std::vector<Scalar> results(totals.size());
  TotalsListener listener;
  launch.run(results, stream);
  const FloatModeScope mode(false);
  for (std::size_t i = 0; i < totals.size(); ++i) {
    const bool is_passed_on = i < listener.heard.size() && listener.heard[i].bins() != nullptr &&
                              totals[i].bins() != nullptr && listener.heard[i].result() == results[i];
    is_passed_on ? totals[i].join(listener.heard[i]) : totals[i].add(results[i]);
  }
}

}  // namespace weft::detail
