// The source of a random case's choices. Any one of them can be lowered without disturbing the others.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <utility>
#include <vector>

namespace weft::test {

/// All that determines a case.
struct Choices {
  std::uint64_t seed = 0;
  std::map<std::uint64_t, int> lowered{};
  std::vector<std::pair<std::uint64_t, int>> made{};  ///< the choices above 0, as they were asked for
};

/// Makes choices for one part of a case. Write generators so that 0 is the simplest outcome of each.
class Chooser {
 public:
  explicit Chooser(Choices& choices) : Chooser(choices, choices.seed) {}

  /// A chooser for a part within this one, so that this one's later choices do not depend on the part's size.
  Chooser part() { return {*choices_, next_key()}; }

  int below(int count);
  bool one_in(int count) { return below(count) == count - 1; }

  /// From -reach to reach.
  int around_zero(std::int64_t reach);

  template <class T>
  T among(std::initializer_list<T> options) {
    return options.begin()[below(static_cast<int>(options.size()))];
  }
  template <class T>
  const T& among(const std::vector<T>& options) {
    return options[below(static_cast<int>(options.size()))];
  }

 private:
  Chooser(Choices& choices, std::uint64_t key) : choices_(&choices), key_(mixed(key)) {}
  std::uint64_t next_key() { return mixed(key_ + ++count_); }
  static std::uint64_t mixed(std::uint64_t value);

  Choices* choices_;
  std::uint64_t key_;
  std::uint64_t count_ = 0;
};

/// Lowers choices for as long as the case still fails, in at most `attempts` runs. `fails` builds and runs a case.
Choices shrink(Choices failing, const std::function<bool(Choices&)>& fails, int attempts = 400);

}  // namespace weft::test
