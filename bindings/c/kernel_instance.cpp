// A kernel behind the C API: each step is one call.
#include <algorithm>
#include <map>

#include "weft/bindings/c/instance.hpp"
#include "weft/bindings/c/pace.hpp"
#include "weft/ir/call/check_call.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/jit/kernel.hpp"
#include "weft/runtime/report_log.hpp"

namespace weft::detail::c_api {
namespace {

[[noreturn]] void refuse_for_kernel(std::string_view what) {
  fail(what, " is for a Program, but this is a kernel; add the line 'program'");
}

class KernelInstance final : public Instance {
 public:
  explicit KernelInstance(LoadedText text) : Instance(std::move(text)), parameters_(function().parameters()) {}

  [[nodiscard]] DType default_dtype() const override { return function().config().default_dtype; }
  [[nodiscard]] const Grid* grid() const override { return nullptr; }
  void set_grid(const Index&, const GridOptions&) override { refuse_for_kernel("a grid"); }
  void distribute(int, const std::optional<Box>&) override { refuse_for_kernel("a communicator"); }
  void place(const Points&, Positions) override { refuse_for_kernel("a set of points"); }

  void bind(const Field& field, const View& view) override {
    call_.reset();
    views_.insert_or_assign(field.identity(), view);
  }

  View acquire(const Field& field, Device device) override { return bound_view(field, view_of(field), device); }
  void release(const Field&) override {}

  void set(const Symbol& symbol, Scalar value) override {
    const Scalar typed = symbol_value(symbol, type_of(symbol), value);
    if (call_ && std::ranges::count(parameters_, symbol.name(), &Parameter::name) > 0) call_->set(symbol, typed);
    values_.insert_or_assign(symbol.identity(), typed);
  }

  [[nodiscard]] std::optional<Scalar> get(const Symbol& symbol) const override {
    const auto found = values_.find(symbol.identity());
    return found != values_.end() ? std::optional(found->second) : std::nullopt;
  }

  void run(std::int64_t steps, const RunRequest& request) override {
    if (!request.until.empty()) refuse_for_kernel("'until'");
    if (request.check_finite) refuse_for_kernel("'check_finite'");
    wait_for_stream();
    if (!call_) call_ = bind_call();
    pace_.run(steps, request.seconds, {}, [&](std::int64_t count, std::int64_t) {
      call(count);
      return true;
    });
  }

  [[nodiscard]] std::int64_t step() const override { return step_; }
  void set_step(std::int64_t step) override { step_ = step; }

 private:
  [[nodiscard]] const KernelFunction& function() const { return *script().kernel; }

  [[nodiscard]] const View& view_of(const Field& field) const {
    const auto found = views_.find(field.identity());
    if (found == views_.end())
      fail("field ", quote(field.name()), " has no array, and a kernel allocates none; bind one");
    return found->second;
  }

  BoundKernel bind_call() {
    std::vector<Argument> arguments;
    for (const Parameter& parameter : parameters_) {
      if (const auto* field = std::get_if<Field>(&parameter.handle)) {
        arguments.emplace_back(*field, view_of(*field));
        continue;
      }
      const auto& symbol = std::get<Symbol>(parameter.handle);
      const std::optional<Scalar> value = get(symbol);
      if (!value) refuse_without_value(symbol);
      arguments.emplace_back(symbol, *value);
    }
    if (!kernel_) kernel_ = compile(function());
    return kernel_->bind(arguments, {.stream = loaded().stream, .device = device()});
  }

  void call(std::int64_t count) {
    for (; count > 0; --count, ++step_) {
      const Results results = (*call_)();
      for (const Reduction& reduction : function().body().reductions) {
        if (reduction.symbol) values_.insert_or_assign(reduction.symbol->identity(), results.scalar(*reduction.symbol));
      }
    }
    // Only on a stream of the caller's does a call return early.
    if (!loaded().stream) return;
    wait_for_stream();
    ReportLog::of_gpu_calls().throw_reported();
  }

  std::vector<Parameter> parameters_;
  std::map<const void*, View> views_;
  std::map<const void*, Scalar> values_;
  std::optional<Kernel> kernel_;
  std::optional<BoundKernel> call_;
  Pace pace_;
  std::int64_t step_ = 0;
};

}  // namespace

std::unique_ptr<Instance> make_kernel_instance(LoadedText loaded) {
  return std::make_unique<KernelInstance>(std::move(loaded));
}

}  // namespace weft::detail::c_api
