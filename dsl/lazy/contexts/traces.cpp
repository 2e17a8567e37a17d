#include "weft/dsl/lazy/contexts/traces.hpp"

#include <algorithm>
#include <atomic>
#include <tuple>

#include "weft/dsl/lazy/contexts/traced_function.hpp"
#include "weft/dsl/lazy/graph/elements.hpp"
#include "weft/dsl/lazy/tensors/elementwise.hpp"
#include "weft/dsl/lazy/tensors/tensor_node.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

/// Arrays are evaluated, and what came from numbers alone becomes a number again. In a loop, so does each tensor with
/// no axes: tiles cannot take the kernel that would compute it.
void prepare_arguments(ContextState& context, ArrayCall& call) {
  const auto is_number = [&](const Tensor& argument) {
    return argument.node().weak || (call.loop && argument.rank() == 0);
  };
  const auto is_ready = [&](const Tensor& argument) {
    return is_number(argument) && argument.node().is_known_number();
  };
  std::vector<Tensor> pending;
  std::ranges::remove_copy_if(call.tensors, std::back_inserter(pending), is_ready);
  const std::vector<Tensor> values = context.evaluate(pending);
  auto value = values.begin();
  for (Tensor& argument : call.tensors) {
    if (is_ready(argument)) continue;
    argument = *value++;
    if (is_number(argument))
      argument = number_tensor(graph::single_element(argument.node().value->array()), argument.node().weak);
  }
}

[[noreturn]] void refuse_endless_loop(std::int64_t cap) {
  fail("the condition of 'repeated_while' still holds after ", cap, " passes; raise the cap, or count the passes in ",
       "the state and test that too");
}

}  // namespace

class Traces::Data {
 public:
  Data(std::shared_ptr<ContextState> state, CompileOptions options)
      : context(std::move(state)), options_(std::move(options)) {
    static std::atomic<std::uint64_t> made = 0;
    serial = ++made;
  }

  /// Within another trace, the function becomes a part of that.
  [[nodiscard]] bool calls_directly() const { return context->is_eager() || context->is_tracing; }

  void check_usable(const std::vector<Tensor>& tensors) {
    for (const Tensor& tensor : tensors) detail::check_usable(tensor.node(), context);
  }

  Leaves call_once(ArrayCall call) {
    if (!calls_directly()) {
      TracedFunction& function = traced(call);
      return function.run(std::move(call.tensors), ContextState::run_once);
    }
    Leaves result = call.function(call.tensors);
    check_usable(result.tensors);
    return result;
  }

  /// Takes the passes that no Program can, and returns the one for the others, unless the loop is over. In the first
  /// few, the state may change its types and shapes, as when a plain number becomes a sum.
  TracedFunction* start_loop(ArrayCall& call) {
    constexpr int most_unsteady_passes = 4;
    ArrayLoop& loop = *call.loop;
    const std::int64_t cap = loop.passes;
    const std::int64_t most = context->is_tracing ? limits::nodes : limits::coordinate;
    if (cap < 0 || cap > most) fail("a repeated function takes from 0 to ", most, " passes here, but was given ", cap);
    for (; !loop.condition || holds(loop.condition(call.tensors)); --loop.passes) {
      if (loop.passes == 0 && loop.condition) refuse_endless_loop(cap);
      if (loop.passes == 0) break;
      if (!calls_directly()) {
        if (TracedFunction& function = traced(call); function.is_steady()) return &function;
        if (cap - loop.passes == most_unsteady_passes)
          fail(
              "a repeated function must return a state like its first argument, but the shapes or types keep changing");
      }
      const Leaves next = call_once({call.outline, call.tensors, call.counts, call.function});
      if (calls_directly()) check_next_state(loop, next);
      std::ranges::copy(next.tensors, call.tensors.begin());
    }
    return nullptr;
  }

  /// `passes` becomes the number that the Program has taken.
  static std::vector<Tensor> finish_loop(TracedFunction& function, ArrayCall call, std::int64_t cap,
                                         std::int64_t& passes) {
    const std::optional<Symbol>& is_over = function.runner().is_over();
    const auto drive = [&](Simulation& simulation) {
      const std::int64_t first = simulation.step();
      simulation.run(call.loop->passes, {.until = is_over ? std::optional<Expr>(*is_over) : std::nullopt});
      if (is_over && !simulation.get<bool>(*is_over)) refuse_endless_loop(cap);
      passes = simulation.step() - first;
    };
    return function.run(std::move(call.tensors), drive).tensors;
  }

  TracedFunction& traced_for_inspection(ArrayCall& call) {
    check_usable(call.tensors);
    if (calls_directly()) fail("only a lazy context has plans and profiles, and not while it traces a function");
    if (!call.loop) return traced(call);
    TracedFunction* const function = start_loop(call);
    if (function == nullptr) fail("with these arguments the loop ends before its Program starts, so it has no plan");
    return *function;
  }

  std::vector<Tensor> pull_back(ArrayCall call, const Leaves& cotangent) {
    check_usable(call.tensors);
    check_usable(cotangent.tensors);
    if (calls_directly()) fail("'vjp' and 'grad' need a lazy context, and one that is not tracing a function");
    TracedFunction& function = traced(call);
    std::int64_t passes = call.loop ? call.loop->passes : 1;
    if (!function.is_steady()) return pull_back_from_first_pass(std::move(call), cotangent);
    if (call.loop && start_loop(call) == nullptr) passes = 0;
    if (passes > 0 && call.loop && call.loop->condition) finish_loop(function, call, passes, passes);
    return function.pull_back(call.tensors, cotangent, passes);
  }

  std::shared_ptr<ContextState> context;
  std::uint64_t serial = 0;
  int count = 0;

 private:
  using Shapes = std::vector<std::tuple<Index, DType, bool>>;

  /// A plain number that changes from call to call makes a trace each time, and few of those are used again.
  struct Variants {
    Recent<std::string, TracedFunction> by_outline{16};
    int count = 0;
  };

  /// For a loop whose first pass changes the shapes or types of its state.
  std::vector<Tensor> pull_back_from_first_pass(ArrayCall call, const Leaves& cotangent) {
    ArrayCall ahead = call;
    start_loop(ahead);  // it refuses a state that never settles
    const std::size_t count = call.counts.front();
    ArrayCall first{call.outline, call.tensors, call.counts, call.function};
    if (ahead.loop->passes == call.loop->passes) {
      first.outline += " with no pass";
      first.function = [state = call.loop->state, count](std::vector<Tensor> tensors) {
        tensors.resize(count);
        return Leaves{state.model, state.outline, std::move(tensors)};
      };
      return pull_back(std::move(first), cotangent);
    }
    std::ranges::copy(call_once(first).tensors, call.tensors.begin());
    --call.loop->passes;
    const std::vector<Tensor> by_rest = pull_back(std::move(call), cotangent);
    Leaves by_state = cotangent;
    std::copy_n(by_rest.begin(), count, by_state.tensors.begin());
    std::vector<Tensor> gradients = pull_back(std::move(first), by_state);
    for (std::size_t k = count; k < gradients.size(); ++k) gradients[k] = gradients[k] + by_rest[k];
    return gradients;
  }

  TracedFunction& traced(ArrayCall& call) {
    constexpr int most_lasting_variants = 4;
    prepare_arguments(*context, call);
    Shapes shapes;
    for (const Tensor& tensor : call.tensors) shapes.emplace_back(tensor.shape(), tensor.dtype(), tensor.node().weak);
    Variants& variants = by_shapes_.get(shapes, [] { return Variants(); });
    const std::string use = call.loop ? concat("loop ", call.loop->condition_serial, ' ') : "";
    return variants.by_outline.get(use + call.outline, [&] {
      ++count;
      return TracedFunction(context, call, options_, ++variants.count > most_lasting_variants);
    });
  }

  bool holds(const Tensor& condition) {
    if (checked_condition(condition).node().trace) {
      fail("'repeated_while' needs the value of its condition, which has none while 'compile' traces the function ",
           "around it; call the loop outside, or use 'repeated'");
    }
    return graph::single_element(context->evaluate({&condition, 1}).front().node().value->array()).bits() != 0;
  }

  CompileOptions options_;
  Recent<Shapes, Variants> by_shapes_{256};
};

Traces::Traces(std::shared_ptr<ContextState> context, CompileOptions options)
    : data_(std::make_shared<Data>(std::move(context), std::move(options))) {}

int Traces::count() const { return data_->count; }
const std::shared_ptr<ContextState>& Traces::context() const { return data_->context; }
std::uint64_t Traces::serial() const { return data_->serial; }

Leaves Traces::call(ArrayCall call) const {
  data_->check_usable(call.tensors);
  if (!call.loop) return data_->call_once(std::move(call));
  Leaves state = call.loop->state;
  std::int64_t passes = call.loop->passes;
  if (TracedFunction* const function = data_->start_loop(call)) {
    state.tensors = Data::finish_loop(*function, std::move(call), passes, passes);
  } else {
    std::copy_n(call.tensors.begin(), call.counts.front(), std::back_inserter(state.tensors));
  }
  return state;
}

std::vector<Tensor> Traces::pull_back(ArrayCall call, const Leaves& cotangent) const {
  return data_->pull_back(std::move(call), cotangent);
}

std::string Traces::plan(ArrayCall call) const { return concat(data_->traced_for_inspection(call).runner().plan()); }

RunProfile Traces::profile(ArrayCall call, const std::optional<std::string>& kind) const {
  const std::int64_t cap = call.loop ? call.loop->passes : 1;
  TracedFunction& function = data_->traced_for_inspection(call);
  // The first run also compiles and allocates.
  std::int64_t passes = 1;
  call.loop ? void(Data::finish_loop(function, call, cap, passes))
            : void(function.run(call.tensors, ContextState::run_once));
  std::optional<RunProfile> profile;
  function.run(call.tensors, [&](Simulation& simulation) {
    profile = kind ? simulation.profile(passes, *kind) : simulation.profile(passes);
  });
  return std::move(*profile);
}

Tensor given_up_tensor() {
  Tensor tensor;
  tensor.node().is_given_up = true;
  return tensor;
}

std::vector<Tensor> picked_by(const std::vector<Tensor>& numbers, const std::vector<Tensor>& tensors) {
  std::vector<Tensor> picked;
  picked.reserve(numbers.size());
  for (const Tensor& number : numbers) picked.push_back(tensors[number.node().number.bits()]);
  return picked;
}

}  // namespace weft::detail
