#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/weft/subject/inputs.hpp"
#include "tools/weft/subject/subject.hpp"

namespace weft::tool {

/// A kernel or a Program with its data, ready to run.
class Job {
 public:
  enum class Purpose : std::uint8_t {
    results,  ///< all that is read must be given
    timing,   ///< what is not given is random, and the arrays get the ghosts that the stencil needs
  };

  /// The subject must outlive the job.
  static std::unique_ptr<Job> make(const Subject& subject, const Request& request, Purpose purpose);
  virtual ~Job() = default;

  /// One call, or the steps that were asked for. The first also compiles. A GPU may still be at work afterwards.
  virtual void start() = 0;
  virtual void wait() = 0;

  /// Those that have arrays, and whether each is written.
  [[nodiscard]] virtual std::vector<std::pair<Field, bool>> fields() const = 0;
  [[nodiscard]] virtual Array array(const Field& field) = 0;
  [[nodiscard]] virtual std::vector<std::pair<std::string, Scalar>> results() const = 0;

  /// The cells that one call or one step computes.
  [[nodiscard]] virtual double cells() const = 0;

  /// Null for a kernel.
  [[nodiscard]] virtual Simulation* simulation() { return nullptr; }

  [[nodiscard]] const Index& size() const { return size_; }
  [[nodiscard]] std::int64_t steps() const { return steps_; }

 protected:
  Index size_;
  std::int64_t steps_ = 1;
};

// What kernels and Programs do alike with their inputs.
void fill_at_random(const Array& array, int seed);
[[noreturn]] void refuse_missing(const Field& field);
Scalar value_for(const Inputs& inputs, const Symbol& symbol, DType type, Job::Purpose purpose);
Index size_for(const Subject& subject, const Inputs& inputs, Job::Purpose purpose);

/// Sets every element, ghosts included, to a formula of the coordinates and of symbols that have these values.
void fill_array(const Array& array, const Expr& formula, const std::vector<std::pair<Symbol, Scalar>>& values = {});

}  // namespace weft::tool
