// What behaviour tests share. Kernels are built for the device that WEFT_DEVICE names, so a test runs on every target.
#pragma once

#include <boost/test/unit_test.hpp>
#include <functional>
#include <string>
#include <vector>

#include "tests/support/elements.hpp"
#include "weft/weft.hpp"

/// BOOST_CHECK for conditions that hold braces and commas.
#define WEFT_CHECK(...) BOOST_CHECK((__VA_ARGS__))

/// The expression throws weft::Error, and the message holds the text.
#define WEFT_CHECK_REFUSED(text, ...) BOOST_CHECK(weft::test::refused(text, [&] { static_cast<void>(__VA_ARGS__); }))

namespace weft::test {

using Verdict = boost::test_tools::assertion_result;

/// A value for each element, from its coordinates and then its components.
using ElementValues = std::function<double(const Index&)>;

Kernel build(std::vector<Assignment> assignments, CreateKernelConfig config = {});

/// For `boost::unit_test::precondition`: whether the tests run on the CPU.
Verdict on_cpu(boost::unit_test::test_unit_id /*test*/ = 0);

/// Small whole numbers with no pattern that a wrong index would follow.
double scattered(const Index& element);

/// `scattered`, in the style of a plain loop.
template <std::integral... Coordinates>
double scattered_at(Coordinates... coordinates) {
  return scattered({coordinates...});
}

ElementValues constant(double value);

/// Ghosts are filled too.
Array filled(const Index& shape, const ArrayOptions& options = {}, const ElementValues& values = scattered);

/// One axis, or with `columns` an index list.
Array listed(DType type, const std::vector<double>& values, int columns = 0);

/// Gives the host's copy of an array of any type.
void inspect(const Array& array, const std::function<void(const Buffer&)>& visit);

/// Whether every element, ghosts included, is within the tolerance of its expected value.
Verdict holds(const Buffer& buffer, const ElementValues& expected, double tolerance = 0);
Verdict holds(const Array& array, const ElementValues& expected, double tolerance = 0);
Verdict holds(const Array& array, const std::vector<double>& expected);

bool in_interior(const Array& array, const Index& element);

Verdict refused(const std::string& text, const std::function<void()>& action);

/// Many formulas of the same inputs along one axis, computed by one kernel.
class Pointwise {
 public:
  explicit Pointwise(std::int64_t cells) : cells_(cells) {}

  /// A field that holds the values, repeated if there are fewer than cells.
  Expr input(DType type, const std::vector<Scalar>& values);
  void set(const Symbol& symbol, Scalar value) { arguments_.emplace_back(symbol, value); }

  /// Returns the formula's position among the results of `run`.
  std::size_t output(DType type, const Expr& formula);
  [[nodiscard]] std::vector<std::vector<Scalar>> run(const CreateKernelConfig& config = {}) const;

  /// An output of the values' type that `check` compares with them bit for bit. They too are repeated.
  void expect(std::string name, const Expr& formula, std::vector<Scalar> values);

  /// Runs on the target and in the interpreter.
  [[nodiscard]] Verdict check(CreateKernelConfig config = {}) const;

 private:
  struct Output {
    DType type;
    Expr formula;
    std::string name{};
    std::vector<Scalar> expected{};
  };

  std::int64_t cells_;
  std::vector<Argument> arguments_;
  std::vector<Output> outputs_;
};

}  // namespace weft::test
