#include "tests/support/random/choices.hpp"

#include <algorithm>
#include <set>

namespace weft::test {

std::uint64_t Chooser::mixed(std::uint64_t value) {
  for (int round = 0; round < 3; ++round) value = (value ^ value >> 31) * 0x9E3779B97F4A7C15 + 1;
  return value ^ value >> 32;
}

int Chooser::below(int count) {
  const std::uint64_t key = next_key();
  int value = static_cast<int>(key % count);
  if (const auto found = choices_->lowered.find(key); found != choices_->lowered.end()) {
    value = std::min(value, found->second);
  }
  if (value > 0) choices_->made.emplace_back(key, value);
  return value;
}

int Chooser::around_zero(std::int64_t reach) {
  const int choice = below(static_cast<int>(2 * reach + 1));
  return choice % 2 == 1 ? (choice + 1) / 2 : -choice / 2;
}

Choices shrink(Choices failing, const std::function<bool(Choices&)>& fails, int attempts) {
  // First each choice goes to 0, then those that matter are halved.
  for (const bool halve : {false, true, false}) {
    std::set<std::uint64_t> settled;
    while (attempts > 0) {
      const auto next =
          std::ranges::find_if(failing.made, [&](const auto& made) { return !settled.contains(made.first); });
      if (next == failing.made.end()) break;
      Choices simpler{failing.seed, failing.lowered};
      simpler.lowered[next->first] = halve ? next->second / 2 : 0;
      --attempts;
      if ((!halve || next->second > 1) && fails(simpler)) {
        failing = std::move(simpler);
      } else {
        settled.insert(next->first);
      }
    }
  }
  return failing;
}

}  // namespace weft::test
