// Gradients of whole runs, by the adjoint of the Program's step.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/sim/simulation.hpp"

namespace weft {
namespace detail::adjoint {
class GradientRun;
}

/// What the adjoint of a `call` is given. An adjoint is the objective's derivative by a value. On entry they are those
/// by the values after the call, and the function turns them into those by the values before it.
class AdjointCall {
 public:
  AdjointCall() = default;
  AdjointCall(const AdjointCall&) = delete;
  AdjointCall& operator=(const AdjointCall&) = delete;
  virtual ~AdjointCall() = default;

  /// As it was before the call. A field must be among the call's `.reads`.
  [[nodiscard]] virtual Array value(const Field& field) const = 0;
  [[nodiscard]] virtual double value(const Symbol& symbol) const = 0;

  /// Of a field that the call declares, or of any of the Program's symbols.
  [[nodiscard]] virtual Array adjoint(const Field& field) = 0;
  [[nodiscard]] virtual double adjoint(const Symbol& symbol) const = 0;
  virtual void set_adjoint(const Symbol& symbol, double value) = 0;

  /// The value of `time_step()` in the call.
  [[nodiscard]] virtual std::int64_t step() const = 0;
};

struct GradientOptions {
  std::vector<Field> fields{};  ///< whose starting values to differentiate by
  std::vector<Symbol> symbols{};

  /// In bytes on each rank, for checkpoints and for the values that the reverse run reads. What does not fit is
  /// computed again. Unset: half of the device's memory.
  std::optional<std::int64_t> memory_limit{};

  std::ostream* progress = nullptr;  ///< as for `run`

  /// The adjoint of each `call`, by its name.
  std::map<std::string, std::function<void(AdjointCall&)>> calls{};
};

/// An objective, and its derivatives by the values that a run started from.
class Gradients {
 public:
  [[nodiscard]] double value() const { return value_; }

  /// The derivative by each element of the field's interior. Among ranks, it is that of the rank's part.
  [[nodiscard]] Array array(const Field& field) const;

  template <std::floating_point T>
  [[nodiscard]] T get(const Symbol& symbol) const {
    return static_cast<T>(by_symbol(symbol));
  }

  /// The plan of one step of the reverse run. Users can print it.
  [[nodiscard]] const detail::Plan& plan() const { return *plan_; }

  /// How many steps ran forward, those that were computed again included.
  [[nodiscard]] std::int64_t forward_steps() const { return forward_steps_; }

  /// How much of the `memory_limit` was used.
  [[nodiscard]] std::int64_t kept_bytes() const { return kept_bytes_; }

 private:
  friend class detail::adjoint::GradientRun;
  Gradients() = default;
  [[nodiscard]] double by_symbol(const Symbol& symbol) const;

  double value_ = 0;
  std::vector<std::pair<Field, Array>> arrays_;
  std::vector<std::pair<Symbol, double>> numbers_;
  std::shared_ptr<const detail::Plan> plan_;
  std::int64_t forward_steps_ = 0;
  std::int64_t kept_bytes_ = 0;
};

/// Runs the steps, takes `simulation.sum(objective)`, and differentiates it by the values that the run started from.
/// The Simulation ends as after `run(steps)`.
[[nodiscard]] Gradients differentiate(Simulation& simulation, std::int64_t steps, const Expr& objective,
                                      const GradientOptions& options);

/// `differentiate` for many runs of one Simulation, as in an inversion. It plans and compiles once. The Simulation must
/// stay where it is for as long as this lives.
class Adjoint {
 public:
  Adjoint(Simulation& simulation, std::int64_t steps, const Expr& objective, GradientOptions options);
  Adjoint(Adjoint&& other) noexcept;
  Adjoint& operator=(Adjoint&& other) noexcept;
  ~Adjoint();

  /// Differentiates a run from the Simulation's present state.
  [[nodiscard]] Gradients run();

 private:
  std::unique_ptr<detail::adjoint::GradientRun> run_;
};

}  // namespace weft
