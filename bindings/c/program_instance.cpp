// A Program behind the C API. Its Simulation is made as late as possible, since the plan follows the caller's arrays.
#include <algorithm>
#include <map>

#include "weft/bindings/c/communicator.hpp"
#include "weft/bindings/c/instance.hpp"
#include "weft/bindings/c/pace.hpp"
#include "weft/bindings/c/shared_arrays.hpp"
#include "weft/dsl/functions.hpp"
#include "weft/dsl/text/grid_size.hpp"
#include "weft/ir/call/check_call.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/plan/plan.hpp"
#include "weft/runtime/gpu/gpu.hpp"
#include "weft/sim/engine/ranks.hpp"

namespace weft::detail::c_api {
namespace {

struct StretchEnded {};

class ProgramInstance final : public Instance {
 public:
  using Instance::Instance;

  [[nodiscard]] Device device() const override {
    if (simulation_) return simulation_->device();
    return grid_ ? device_among_ranks(*grid_, loaded().device) : loaded().device;
  }

  [[nodiscard]] DType default_dtype() const override { return script().program->config().default_dtype.value_or(f64); }

  [[nodiscard]] const Grid* grid() const override {
    if (simulation_) return &simulation_->grid();
    return grid_ ? &*grid_ : nullptr;
  }

  void set_grid(const Index& cells, const GridOptions& options) override {
    refuse_once_settled();
    const int rank = text::grid_rank(script());
    if (rank > 0 && cells.size() != rank)
      fail("the fields have ", rank, " axes, but the grid was given ", cells.size());
    grid_ = Grid(cells, options);
  }

  void distribute(int communicator, const std::optional<Box>& part) override {
    refuse_once_settled();
    if (!grid_) fail("the ranks must know the whole grid; set it before you distribute it");
    grid_ = distribute_grid(*grid_, {communicator, part, !loaded().has_card_number});
  }

  void bind(const Field& field, const View& view) override {
    if (!simulation_) {
      arrays_.bind(nullptr, field, view);
    } else if (simulation_->plan().find(field)) {
      wait_for_caller();
      arrays_.bind(&*simulation_, field, view);
    } else {
      refuse_unused(field);
    }
  }

  View acquire(const Field& field, Device device) override {
    if (const View* view = arrays_.find_bound(field)) return bound_view(field, *view, device);
    if (field.kind() == FieldKind::temporary)
      fail("the temporary ", quote(field.name()), " lives only within a step; declare it as a 'field'");
    if (!started().plan().find(field)) refuse_unused(field);
    return arrays_.acquire(*simulation_, field, device);
  }

  void release(const Field& field) override {
    wait_for_caller();
    arrays_.release(field);
  }

  void place(const Points& points, Positions positions) override {
    if (simulation_ && is_used(*simulation_, points)) simulation_->set(points, positions);
    positions_.insert_or_assign(points.identity(), std::move(positions));
  }

  void set(const Symbol& symbol, Scalar value) override {
    if (simulation_) {
      simulation_->set(symbol, value);
    } else {
      symbol_value(symbol, type_of(symbol), value);  // a value that does not fit is refused now
      values_.insert_or_assign(symbol.identity(), value);
    }
  }

  [[nodiscard]] std::optional<Scalar> get(const Symbol& symbol) const override {
    if (simulation_) return simulation_->has_value(symbol) ? std::optional(simulation_->scalar(symbol)) : std::nullopt;
    const auto found = values_.find(symbol.identity());
    return found != values_.end() ? std::optional(found->second.cast(type_of(symbol))) : std::nullopt;
  }

  void run(std::int64_t steps, const RunRequest& request) override {
    RunOptions options{.check_finite = request.check_finite};
    if (!request.until.empty()) options.until = condition(request.until);
    wait_for_caller();
    Simulation& simulation = started();
    if (!has_inputs_) together(simulation.grid(), [&] { check_inputs(); });
    has_inputs_ = true;
    arrays_.while_unguarded([&] {
      arrays_.hand_back(simulation);
      pace_.run(steps, request.seconds, grid_.value(),
                [&](std::int64_t count, std::int64_t left) { return advance(count, left, options); });
    });
  }

  [[nodiscard]] std::int64_t step() const override { return simulation_ ? simulation_->step() : first_step_; }
  void set_step(std::int64_t step) override { simulation_ ? simulation_->set_step(step) : void(first_step_ = step); }

 private:
  static bool is_used(const Simulation& simulation, const Points& points) {
    return std::ranges::count(simulation.plan().points, points, &PointLists::points) > 0;
  }

  [[noreturn]] static void refuse_unused(const Field& field) {
    fail("field ", quote(field.name()), " is declared, but no statement uses it, so it has no array");
  }

  /// Whoever has been given a pointer to the GPU's memory may have queued work on any stream.
  void wait_for_caller() const {
    arrays_.has_acquired_on_gpu() ? Gpu::of(device()).synchronize_all() : wait_for_stream();
  }

  void refuse_once_settled() const {
    if (simulation_ || (grid_ && grid_->sharing() != nullptr)) {
      fail("the grid cannot change once ", simulation_ ? "the Program has been planned" : "it is distributed",
           "; load the text again");
    }
  }

  [[nodiscard]] Grid grid_of_arrays() const {
    std::vector<text::KnownShape> shapes;
    for (const auto& [field, array] : arrays_.bound()) {
      shapes.push_back({field, array.shape(), "the interior of the array for " + quote(field.name())});
    }
    const std::optional<Index> given = grid_ ? std::optional(grid_->part().shape()) : std::nullopt;
    const std::optional<Index> size = text::grid_size(script(), shapes, given, "the grid");
    if (!size) fail("nothing says how large the grid is; set it, or bind an array that spans it");
    return grid_ ? *grid_ : Grid(*size, script().grid);
  }

  [[nodiscard]] Simulation plan() const {
    const SimulationOptions options{
        .device = loaded().device, .arrays = arrays_.bound(), .plan = script().plan, .stream = loaded().stream};
    // Ranks would not agree on the shorter Programs that lead to an error's line.
    if (grid_ && grid_->sharing() != nullptr) return {*script().program, *grid_, options};
    const Grid grid = grid_of_arrays();
    std::optional<Simulation> made;
    loaded().document->with_lines(*script().program, [&](const Program& part) { made.emplace(part, grid, options); });
    return std::move(made.value());
  }

  /// If this throws, the caller can mend the cause and try again.
  Simulation& started() {
    if (simulation_) return *simulation_;
    Simulation made = plan();
    for (const Symbol& symbol : script().symbols) {
      if (const auto found = values_.find(symbol.identity()); found != values_.end()) made.set(symbol, found->second);
    }
    for (const Points& points : script().point_sets) {
      const auto found = positions_.find(points.identity());
      if (found != positions_.end() && is_used(made, points)) made.set(points, found->second);
    }
    // As in the tool, ghosts that no rule fills are zeros, unless a swap would bring them into another field.
    for (const Field& field : made.fields()) {
      const FieldPlan& entry = made.plan().fields[made.plan().number_of(field)];
      if (!entry.given && !entry.rotated && entry.ghost != Index::filled(field.rank(), 0))
        made.fill(field, cast(entry.dtype, 0), Region::All);
    }
    if (first_step_ != 0) made.set_step(first_step_);
    grid_ = made.grid();
    return simulation_.emplace(std::move(made));
  }

  void check_inputs() const {
    for (const SymbolPlan& entry : simulation_->plan().symbols) {
      if (entry.is_input && !simulation_->has_value(entry.symbol)) refuse_without_value(entry.symbol);
    }
    for (const PointLists& lists : simulation_->plan().points) {
      if (!positions_.contains(lists.points.identity()))
        fail("the points ", quote(lists.points.name()), " have no positions; set them, or declare them with some");
    }
  }

  const Expr& condition(std::string_view formula) {
    if (!until_ || until_->first != formula) {
      const std::string own(formula);
      until_.emplace(own, text::as<Expr>(loaded().document->evaluate({"until", own})));
    }
    return until_->second;
  }

  bool advance(std::int64_t steps, std::int64_t left, RunOptions options) {
    const std::int64_t end = simulation_->step() + steps;
    // Only a run that knows how long it is tries other tiles, so it is asked for all steps, and cut short. Among ranks
    // that would count as a failure.
    if (steps < left && grid_->sharing() == nullptr) {
      options.every = end;
      options.callback = [](Simulation&) { throw StretchEnded{}; };
      steps = left;
    }
    try {
      simulation_->run(steps, options);
    } catch (const StretchEnded&) {  // NOLINT(bugprone-empty-catch): it stands after a whole step
    }
    if (!loaded().device.is_host()) simulation_->synchronize();
    return simulation_->step() == end;
  }

  // What the Simulation starts from.
  std::optional<Grid> grid_;
  std::map<const void*, Scalar> values_;
  std::map<const void*, Positions> positions_;
  std::int64_t first_step_ = 0;

  std::optional<Simulation> simulation_;
  SharedArrays arrays_;
  bool has_inputs_ = false;
  std::optional<std::pair<std::string, Expr>> until_;
  Pace pace_;
};

}  // namespace

std::unique_ptr<Instance> make_program_instance(LoadedText loaded) {
  return std::make_unique<ProgramInstance>(std::move(loaded));
}

}  // namespace weft::detail::c_api
