// How the examples report their results. `main` returns the verdict, so each example is also a test.
#pragma once

#include <cstdio>
#include <cstdlib>

class Checks {
 public:
  void that(const char* claim, bool holds) {
    std::printf("%-7s%s\n", holds ? "ok" : "FAILED", claim);
    passed_ = passed_ && holds;
  }

  /// NaN is not below anything.
  void below(const char* what, double value, double bound) {
    std::printf("%-7s%s: %.3g (limit %.3g)\n", value < bound ? "ok" : "FAILED", what, value, bound);
    passed_ = passed_ && value < bound;
  }

  [[nodiscard]] int verdict() const { return passed_ ? EXIT_SUCCESS : EXIT_FAILURE; }

 private:
  bool passed_ = true;
};
