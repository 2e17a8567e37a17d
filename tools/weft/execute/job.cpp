#include "tools/weft/execute/job.hpp"

#include <algorithm>
#include <iostream>

#include "tools/weft/subject/inputs.hpp"
#include "weft/ir/call/check_call.hpp"
#include "weft/ir/formula/expr_node.hpp"
#include "weft/ir/interpret/evaluator.hpp"
#include "weft/ir/physical/locations.hpp"
#include "weft/ir/program/statement_node.hpp"
#include "weft/runtime/array_storage.hpp"

namespace weft::tool {
namespace {

using Purpose = Job::Purpose;

/// Floats lie between 1 and 2, away from zeros and denormals.
Expr random_values(const Field& field, DType type, int seed) {
  const Expr bits = field.rank() == 0 ? Expr(1) : Random(field.rank(), seed).bits();
  return is_float(type) ? 1 + cast(f32, bits & 0xFFFF) / 65536 : cast(type, bits & 1);
}

[[noreturn]] void refuse_missing(const Field& field) {
  fail("field ", quote(field.name()), " is read, but has no data; give ", field.name(), "=FILE.npy",
       field.kind() == FieldKind::plain ? concat(" or ", field.name(), "=0") : "");
}

Scalar value_for(const Inputs& inputs, const Symbol& symbol, DType type, Purpose purpose) {
  if (const std::optional<Scalar> value = inputs.value(symbol, type)) return *value;
  if (purpose == Purpose::timing && is_float(type)) return 0.125;
  fail("symbol ", quote(symbol.name()), " has no value; give ", symbol.name(), "=NUMBER");
}

Index size_for(const Subject& subject, const Inputs& inputs, Purpose purpose) {
  if (const std::optional<Index> size = inputs.size(subject)) return *size;
  if (purpose == Purpose::results) fail("nothing says how large the arrays are; give NAME=FILE.npy or --size");
  return subject.size();
}

/// The kernel's largest offset, if that is known before the call.
std::int64_t needed_ghosts(const KernelFunction& function) {
  std::int64_t layers = 0;
  for (const Footprint& footprint : function.footprints()) {
    for (const auto* touches : {&footprint.reads, &footprint.may_write}) {
      for (const CellAccess& touch : *touches) {
        if (!touch.offset && footprint.field.kind() == FieldKind::plain) return 0;  // the call infers them
        for (const std::int64_t offset : touch.offset.value_or(Index{})) layers = std::max(layers, std::abs(offset));
      }
    }
  }
  return layers;
}

class KernelJob final : public Job {
 public:
  KernelJob(const Subject& subject, const Request& request, Purpose purpose)
      : function_(*subject.script().kernel), device_(subject.device()) {
    if (request.steps || request.check_finite) {
      fail(request.steps ? "--steps" : "--check-finite",
           " is for a Program, but this is a kernel; add a line like 'swap_buffers(u, next)'");
    }
    const std::int64_t ghost = request.ghost.value_or(purpose == Purpose::timing ? needed_ghosts(function_) : 0);
    const Inputs inputs(subject, request.inputs, ghost);
    std::vector<std::string> names;
    for (const Parameter& parameter : function_.parameters()) names.push_back(parameter.name);
    inputs.check_used(names);
    for (const Footprint& footprint : function_.footprints()) {
      const bool given =
          inputs.array(footprint.field, footprint.dtype) || inputs.formula(footprint.field, footprint.dtype);
      if (!given && !footprint.reads.empty() && purpose == Purpose::results) refuse_missing(footprint.field);
    }
    size_ = size_for(subject, inputs, purpose);
    for (const Footprint& footprint : function_.footprints()) {
      const std::optional<Array> loaded = inputs.array(footprint.field, footprint.dtype);
      const Array array = loaded ? *loaded : new_array(footprint, inputs, ghost);
      if (const std::optional<Expr> formula = inputs.formula(footprint.field, footprint.dtype)) {
        fill_array(array, *formula, inputs.values());
      } else if (!loaded && !footprint.reads.empty()) {
        fill_array(array, random_values(footprint.field, footprint.dtype, static_cast<int>(arguments_.size())));
      }
      arguments_.emplace_back(footprint.field, array);
    }
    for (const Parameter& parameter : function_.parameters()) {
      if (const auto* symbol = std::get_if<Symbol>(&parameter.handle)) {
        arguments_.emplace_back(*symbol, value_for(inputs, *symbol, parameter.dtype, purpose));
      }
    }
  }

  void start() override {
    if (!bound_)
      bound_ =
          compile(function_).bind(arguments_, {.device = device_.is_host() ? std::nullopt : std::optional(device_)});
    results_ = (*bound_)();
  }

  void wait() override {
    for (const auto& [field, written] : fields()) array(field).flush();
  }

  [[nodiscard]] std::vector<std::pair<Field, bool>> fields() const override {
    std::vector<std::pair<Field, bool>> result;
    for (const detail::FieldUse& use : function_.body().fields) result.emplace_back(use.field, use.written);
    return result;
  }

  [[nodiscard]] Array array(const Field& field) override {
    const std::vector<detail::FieldUse>& uses = function_.body().fields;
    return std::get<Array>(
        arguments_.at(std::ranges::find(uses, field, &detail::FieldUse::field) - uses.begin()).value);
  }

  [[nodiscard]] std::vector<std::pair<std::string, Scalar>> results() const override {
    std::vector<std::pair<std::string, Scalar>> found;
    for (const detail::Reduction& reduction : function_.body().reductions) {
      if (reduction.symbol) found.emplace_back(reduction.symbol->name(), results_.scalar(*reduction.symbol));
    }
    return found;
  }

  /// Counted by the checks of a call, since slices, lists and inferred ghosts all have a say.
  [[nodiscard]] double cells() const override {
    detail::CallArguments call;
    std::vector<detail::Hold> holds;
    for (const Argument& argument : arguments_) {
      if (const auto* given = std::get_if<Array>(&argument.value)) {
        Buffer buffer = holds.emplace_back(detail::hold_of(*given, detail::Intent::read)).view().buffer();
        buffer.read_only = false;
        call.buffers.push_back(buffer);
      } else {
        call.symbols.push_back(std::get<Scalar>(argument.value));
      }
    }
    const detail::CheckedCall checked = detail::check_call(function_, call);
    return checked.empty ? 0 : cells_in(checked.invocation);
  }

 private:
  [[nodiscard]] double cells_in(const Invocation& invocation) const {
    const detail::Body& body = function_.body();
    // Only the axes that are dependent, or that others depend on, are walked.
    detail::Varies walked = 0;
    for (int axis = 0; axis < body.rank; ++axis) {
      if (body.range_varies(axis) != 0) walked |= body.range_varies(axis) | detail::with_axis(axis);
    }
    double count = 0;
    detail::Evaluator(body, invocation).for_each_cell([&] { return ++count > 0; }, walked, 0);
    for (int axis = 0; axis < body.rank; ++axis) {
      const std::int64_t along = (invocation.cells.extent(axis) - 1) / body.ranges[axis].step + 1;
      if ((walked & detail::with_axis(axis)) == 0) count *= static_cast<double>(along);
    }
    return count;
  }

  [[nodiscard]] Array new_array(const Footprint& footprint, const Inputs& inputs, std::int64_t ghost) const {
    const Field& field = footprint.field;
    Index shape = field.options().shape;
    if (field.kind() == FieldKind::index_list) refuse_missing(field);
    if (const std::optional<Field> list = field.list()) {
      const std::optional<Array> rows = inputs.array(*list, *list->options().dtype);
      if (!rows) refuse_missing(*list);
      return Array(rows->shape(), {footprint.dtype, field.options().components});
    }
    while (shape.size() < field.rank()) shape.push_back(size_[detail::kernel_axis(field, shape.size())]);
    const Index& origin = field.options().origin;
    return Array(shape,
                 {footprint.dtype, field.options().components, ghost, origin.empty() ? PerAxis() : PerAxis(origin)});
  }

  KernelFunction function_;
  Device device_;
  std::vector<Argument> arguments_;
  std::optional<BoundKernel> bound_;
  Results results_;
};

class ProgramJob final : public Job {
 public:
  ProgramJob(const Subject& subject, const Request& request, Purpose purpose) {
    constexpr std::int64_t timed_steps = 32;  // enough for time tiles to show
    if (request.ghost)
      fail("--ghost is for a kernel; a Program gets the ghosts that it reads, and 'fill_ghosts' fills them");
    const Script& script = subject.script();
    const Inputs inputs(subject, request.inputs, 0);
    size_ = size_for(subject, inputs, purpose);
    steps_ = request.steps.value_or(purpose == Purpose::timing ? timed_steps : 1);
    how_.check_finite = request.check_finite;
    if (!request.until.empty()) how_.until = detail::text::as<Expr>(subject.evaluate("--until", request.until));

    SimulationOptions options{.device = subject.device(), .plan = script.plan};
    for (const Field& field : script.fields) {
      const bool is_list = field.kind() == FieldKind::index_list || field.kind() == FieldKind::per_index;
      const DType type = field.options().dtype.value_or(script.program->config().default_dtype.value_or(f64));
      if (const auto loaded = is_list ? inputs.array(field, type) : std::nullopt)
        options.arrays.emplace_back(field, *loaded);
    }
    simulation_ = subject.simulation(size_, options);

    std::vector<std::string> names;
    for (const Field& field : simulation_->fields()) names.push_back(field.name());
    for (const Symbol& symbol : simulation_->symbols()) names.push_back(symbol.name());
    for (const detail::PointLists& lists : simulation_->plan().points) {
      const std::string& name = names.emplace_back(lists.points.name());
      if (std::ranges::count(inputs.positions(), lists.points, &std::pair<Points, Positions>::first) == 0)
        fail("the points ", quote(name), " have no positions; give ", name, "=FILE.npy or '", name, "={{x, y}, ...}'");
    }
    for (const Expr& expr : how_.until ? detail::post_order({&*how_.until, 1}) : std::vector<Expr>{}) {
      if (expr.node().op != detail::Op::input) continue;
      const auto& symbol = expr.node().as<Symbol>();
      names.push_back(symbol.name());
      if (const auto value = inputs.value(symbol, symbol.dtype().value_or(f64))) simulation_->set(symbol, *value);
    }
    inputs.check_used(names);
    for (const auto& [points, positions] : inputs.positions()) simulation_->set(points, positions);
    for (const detail::SymbolPlan& symbol : std::vector(simulation_->plan().symbols)) {
      if (!symbol.is_input && !inputs.value(symbol.symbol, symbol.dtype)) continue;
      simulation_->set(symbol.symbol, value_for(inputs, symbol.symbol, symbol.dtype, purpose));
    }
    const OffloadPlan offload = find_offload_variables(*script.program);
    for (const Field& field : simulation_->fields()) fill(field, inputs, offload, purpose);
  }

  void start() override { simulation_->run(steps_, how_); }

  void wait() override { simulation_->synchronize(); }

  [[nodiscard]] std::vector<std::pair<Field, bool>> fields() const override {
    std::vector<std::pair<Field, bool>> result;
    for (const Field& field : simulation_->fields())
      result.emplace_back(field, plan_of(field).written || plan_of(field).rotated);
    return result;
  }

  [[nodiscard]] Array array(const Field& field) override { return simulation_->array(field); }

  [[nodiscard]] std::vector<std::pair<std::string, Scalar>> results() const override {
    std::set<const void*> assigned;
    const detail::Block& step = simulation_->plan().reference;
    detail::for_each_task<detail::ScalarTask>(step, [&](const auto& task) { assigned.insert(task.symbol.identity()); });
    detail::for_each_task<detail::KernelTask>(step, [&](const detail::KernelTask& task) {
      for (const detail::Reduction& reduction : task.function.body().reductions) {
        if (reduction.symbol) assigned.insert(reduction.symbol->identity());
      }
    });
    std::vector<std::pair<std::string, Scalar>> found;
    for (const Symbol& symbol : simulation_->symbols()) {
      if (!assigned.contains(symbol.identity()) || !simulation_->has_value(symbol)) continue;
      found.emplace_back(symbol.name(), simulation_->scalar(symbol));
    }
    return found;
  }

  [[nodiscard]] double cells() const override { return static_cast<double>(grid_cells(simulation_->plan())); }

 private:
  [[nodiscard]] const detail::FieldPlan& plan_of(const Field& field) const {
    return simulation_->plan().fields[simulation_->plan().number_of(field)];
  }

  void fill(const Field& field, const Inputs& inputs, const OffloadPlan& offload, Purpose purpose) {
    const DType type = plan_of(field).dtype;
    const std::optional<Array> loaded = inputs.array(field, type);
    if (field.kind() != FieldKind::plain) {
      if (!loaded) refuse_missing(field);
      return;
    }
    const std::optional<Expr> formula = inputs.formula(field, type);
    // Zeros first tell the Simulation that the ghosts have values. Those of a file have none. Nor have those of a swap
    // partner that is not given, whose zeros would replace the other's fixed values in every second step.
    const bool has_ghosts = formula || (!loaded && !plan_of(field).rotated);
    if (has_ghosts || purpose == Purpose::timing) simulation_->fill(field, cast(type, 0), Region::All);
    if (loaded) {
      array(field).copy_from(*loaded);
    } else if (formula && detail::has_locations({&*formula, 1})) {
      for (const auto& [symbol, value] : inputs.values()) simulation_->set(symbol, value);
      simulation_->fill(field, *formula, Region::All);
    } else if (formula) {
      fill_array(array(field), *formula, inputs.values());
    } else if (purpose == Purpose::timing) {
      fill_array(array(field), random_values(field, type, simulation_->plan().number_of(field)));
    } else if (std::ranges::count(offload.in, field) > 0) {
      refuse_missing(field);
    } else if (std::ranges::count(offload.inout, field) > 0) {
      std::cerr << "note: " << quote(field.name()) << " starts as zeros\n";
    }
  }

  std::optional<Simulation> simulation_;
  RunOptions how_;
};

}  // namespace

std::unique_ptr<Job> Job::make(const Subject& subject, const Request& request, Purpose purpose) {
  if (subject.script().kernel) return std::make_unique<KernelJob>(subject, request, purpose);
  return std::make_unique<ProgramJob>(subject, request, purpose);
}

void fill_array(const Array& array, const Expr& formula, const std::vector<std::pair<Symbol, Scalar>>& values) {
  const Field target("the array", array.rank(), {.dtype = array.dtype(), .components = array.components()});
  std::vector<Assignment> stores;
  for (const Index& component : detail::components_of(target)) {
    stores.push_back(detail::element_of(target, Index::filled(array.rank(), 0), component) = formula);
  }
  const KernelFunction function = create_kernel(stores, {.function_name = "fill"});
  std::vector<Argument> arguments{{target, array}};
  for (const auto& [symbol, value] : values) {
    if (std::ranges::count(function.parameters(), symbol.name(), &Parameter::name) > 0)
      arguments.emplace_back(symbol, value);
  }
  compile(function)(arguments, {.box = array.box()});
}

}  // namespace weft::tool
