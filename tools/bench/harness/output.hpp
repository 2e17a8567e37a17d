#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "tools/bench/harness/arrays.hpp"
#include "tools/bench/harness/contest.hpp"

namespace weft::bench {

/// The array that a workload writes, once for the rivals and once for Weft, with the plain loop's result to check both.
/// It starts random, so that a workload may read it, and a cell left out or a ghost overwritten shows.
template <typename T>
class Output {
 public:
  using DenseKernel = std::function<void(Dense<T>&)>;

  /// Inputs take their seeds from 1 up.
  static constexpr std::uint64_t seed = 0;

  Output(const DenseLayout& layout, DenseKernel plain)
      : plain_(std::move(plain)), expected_(layout, seed), dense_(layout, seed) {
    plain_(expected_);
  }

  /// Weft's copy of the array.
  const Array& array() {
    if (!array_) array_ = to_array(dense_);
    return *array_;
  }

  Contender plain() { return rival("plain", "", plain_); }

  Contender rival(const std::string& name, const std::string& variant, const DenseKernel& kernel) {
    const auto run = [this, kernel] { kernel(dense_); };
    const auto check = [this, run] {
      dense_.randomize(seed);
      run();
      return relative_difference(dense_, expected_);
    };
    return {.name = name, .variant = variant, .run = run, .check = check};
  }

  /// `run` writes `array()`.
  Contender weft(const std::function<void()>& run) {
    const auto check = [this, run] {
      dense_.randomize(seed);
      array().copy_from(view_of(dense_));
      run();
      array().copy_to(view_of(dense_));
      return relative_difference(dense_, expected_);
    };
    return {.run = run, .check = check};
  }

 private:
  DenseKernel plain_;
  Dense<T> expected_;
  Dense<T> dense_;
  std::optional<Array> array_;
};

}  // namespace weft::bench
