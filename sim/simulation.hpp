#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/ir/cost/run_profile.hpp"
#include "weft/ir/formula/symbol.hpp"
#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/program/boundary.hpp"
#include "weft/ir/program/grid.hpp"
#include "weft/ir/program/points.hpp"
#include "weft/ir/program/program.hpp"
#include "weft/plan/plan_options.hpp"
#include "weft/runtime/array.hpp"

namespace weft {
class Simulation;

namespace detail {
class Engine;
struct Plan;

Engine& engine_of(Simulation& simulation);

/// Prints the arrays, what runs and what that takes, and the reason for each decision.
std::ostream& operator<<(std::ostream& out, const Plan& plan);
}  // namespace detail

/// Fields that move between the host and the device together.
struct FieldGroup {
  std::string name{};
  std::vector<Field> fields{};
};

struct SimulationOptions {
  Device device{};

  /// The user's own arrays or Views; the other fields are allocated. Their ghosts count as set where no boundary fills
  /// them.
  std::vector<std::pair<Field, Array>> arrays{};

  /// The fewest ghost layers of the allocated fields, for when something besides the Program reads them.
  PerAxis ghost{};

  std::vector<FieldGroup> groups{};

  /// The groups that stay on the device after a run, as do fields in no group. The others go back to the host and give
  /// up their device memory. Unset: all stay.
  std::optional<std::vector<std::string>> keep_on_device{};

  /// In bytes. If the arrays take more, they stay on the host and stream through the GPU in blocks.
  std::optional<std::int64_t> device_memory_limit{};
  std::optional<int> stream_axis{};  ///< along which blocks follow each other; unset: the last

  PlanOptions plan{};
  std::shared_ptr<const Jit> jit{};  ///< unset: the device's own
  std::optional<void*> stream{};     ///< a hipStream_t or cudaStream_t
};

struct RunOptions {
  std::ostream* progress = nullptr;  ///< receives a line with the steps, the rate and the time left, once a second
  std::int64_t every = 1;            ///< `callback` is called when the count of finished steps is a multiple of this
  std::function<void(Simulation&)> callback{};

  /// Ends the run once it holds. It is tested before each step, and is a formula like that of `set_scalar`.
  std::optional<Expr> until{};

  /// Throws at the first value that a statement stores into a field and that is NaN or infinite.
  bool check_finite = false;
};

enum class Region : std::uint8_t { Interior, Ghosts, All };

/// A Program with its arrays and symbols. One thread at a time may use it.
class Simulation {
 public:
  Simulation(const Program& program, const Grid& grid, const SimulationOptions& options = {});
  Simulation(Simulation&& other) noexcept;
  Simulation& operator=(Simulation&& other) noexcept;
  ~Simulation();

  /// Runs the Program that many times. One call of many steps is faster than many calls.
  void run(std::int64_t steps = 1, const RunOptions& options = {});

  /// Compiles and allocates for a run with these options, and changes no value.
  void prepare(const RunOptions& options = {});

  /// Waits until the device has finished all that has been queued.
  void synchronize();

  /// Like `run`, but times each kernel, and attributes the cost to the tags of one kind. A Simulation's first step also
  /// compiles and allocates, so run one before.
  RunProfile profile(std::int64_t steps, const std::string& kind);

  /// For a Program whose tags are all of one kind, or that has none.
  RunProfile profile(std::int64_t steps);

  /// Runs other statements once on the same arrays and symbols, without counting a step.
  void apply(const Program& statements);

  /// Ghosts that are filled here, and by no boundary statement, keep their values.
  void fill(const FieldPart& target, const Expr& value, Region region = Region::Interior);

  void set(const Symbol& symbol, Scalar value);

  /// Other positions, or another number of them, compile nothing. All ranks give the same.
  void set(const Points& points, const Positions& positions);

  /// The value in the symbol's type.
  [[nodiscard]] Scalar scalar(const Symbol& symbol) const;

  /// Throws if T is an integer type that cannot hold the value.
  template <Element T>
  [[nodiscard]] T get(const Symbol& symbol) const {
    return fitted(symbol, dtype_of<T>).template as<T>();
  }

  /// Reductions over the interior of the fields that the formula reads.
  [[nodiscard]] double sum(const Expr& value);
  [[nodiscard]] double min(const Expr& value);
  [[nodiscard]] double max(const Expr& value);

  /// The cell of the extreme. Of several, it is the first, with axis 0 fastest. A NaN counts as the extreme.
  [[nodiscard]] Index argmin(const Expr& value);
  [[nodiscard]] Index argmax(const Expr& value);

  /// The field's array. Whatever is swapped, it holds the field after each run while this handle or a copy lives.
  [[nodiscard]] Array array(const Field& field);

  /// Gives the field another of the user's arrays. Nothing is planned or compiled if it has the old one's geometry.
  void bind(const Field& field, const Array& array);

  /// Lets go of the field's array. Unless another is bound, the field gets a new one when it is next used.
  void release(const Field& field);

  /// The count of finished steps, which `time_step()` gives.
  [[nodiscard]] std::int64_t step() const;

  /// Starts over from this step, with the state as it is.
  void set_step(std::int64_t step);

  /// The Program's fields without its temporaries, and its symbols, each in the order of first use.
  [[nodiscard]] std::vector<Field> fields() const;
  [[nodiscard]] std::vector<Symbol> symbols() const;
  [[nodiscard]] bool has_value(const Symbol& symbol) const;

  [[nodiscard]] const Program& program() const;
  [[nodiscard]] const Grid& grid() const;
  [[nodiscard]] Device device() const;

  /// Users can print it; its layout is private to Weft.
  [[nodiscard]] const detail::Plan& plan() const;

 private:
  friend detail::Engine& detail::engine_of(Simulation& simulation);
  [[nodiscard]] Scalar fitted(const Symbol& symbol, DType type) const;

  std::unique_ptr<detail::Engine> engine_;
};

}  // namespace weft
