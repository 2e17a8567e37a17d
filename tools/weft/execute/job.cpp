#include "tools/weft/execute/job.hpp"

#include <algorithm>

#include "tools/weft/execute/program_job.hpp"
#include "tools/weft/modules/modules.hpp"
#include "tools/weft/subject/inputs.hpp"
#include "weft/ir/call/check_call.hpp"
#include "weft/ir/interpret/evaluator.hpp"
#include "weft/ir/program/statement_node.hpp"
#include "weft/runtime/array_storage.hpp"

namespace weft::tool {
namespace {

using Purpose = Job::Purpose;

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
    for (const auto& [is_given, flag] : {std::pair{request.steps.has_value(), "--steps"},
                                         {request.check_finite, "--check-finite"},
                                         {request.progress, "--progress"},
                                         {request.every.has_value(), "--every"},
                                         {!request.series.empty(), "--series"},
                                         {!request.checkpoint.empty(), "--checkpoint"},
                                         {!request.restart.empty(), "--restart"},
                                         {is_shared(), "'mpirun'"}}) {
      if (is_given)
        fail(flag,
             " is for a Program, but this is a kernel; add the line 'program', or one like 'swap_buffers(u, next)'");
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
        fill_at_random(array, static_cast<int>(arguments_.size()));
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

}  // namespace

/// Floats lie between 1 and 2, away from zeros and denormals.
void fill_at_random(const Array& array, int seed) {
  // With the seed as a symbol, arrays of one kind share their compiled kernel.
  const Symbol own_seed("seed", i64);
  const Expr bits = array.rank() == 0 ? Expr(1) : Random(array.rank(), own_seed).bits();
  const DType type = array.dtype();
  fill_array(array, is_float(type) ? 1 + cast(f32, bits & 0xFFFF) / 65536 : cast(type, bits & 1), {{own_seed, seed}});
}

void refuse_missing(const Field& field) {
  fail("field ", quote(field.name()), " is read, but has no data; give ", field.name(), "=FILE.npy", " or ",
       field.name(), field.kind() == FieldKind::index_list ? "=FILE.csv" : "=0");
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
