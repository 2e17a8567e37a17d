#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "weft/dsl/lazy/contexts/containers.hpp"
#include "weft/dsl/lazy/contexts/traces.hpp"

namespace weft {
namespace detail {

template <class T>
using AsTensorArgument = std::conditional_t<std::is_arithmetic_v<std::decay_t<T>>, Tensor, std::decay_t<T>>;

template <class Container>
Container without_tensors(const Container& container) {
  const auto none = [](const Tensor& /*leaf*/) { return given_up_tensor(); };
  return LeafMapper<Tensor, Tensor, decltype(none)>{none}(container);
}

template <class Container>
Leaves taken_apart(const Container& container) {
  Leaves leaves;
  leaves.tensors = leaves_of<Tensor>(container, leaves.outline);
  // A hash map's copy may list its members in another order, so the model numbers its tensors.
  std::vector<Tensor> numbers;
  numbers.reserve(leaves.tensors.size());
  while (numbers.size() < leaves.tensors.size()) numbers.emplace_back(numbers.size());
  leaves.model = std::make_shared<Container>(with_leaves<Tensor>(container, numbers));
  return leaves;
}

/// Moving a Tensor copies it, so the call itself takes the tensors out of an rvalue.
template <class Argument>
void give_up(std::remove_reference_t<Argument>& argument) {
  if constexpr (!std::is_reference_v<Argument> && !std::is_arithmetic_v<Argument> &&
                std::is_move_assignable_v<Argument>)
    argument = without_tensors(argument);
}

/// How often a compiled function runs in a call.
struct Once {};
struct Counted {
  std::int64_t passes;
};
template <class Condition>
struct While;

struct PullingBack;

}  // namespace detail

/// What `ArrayContext::compile` returns. Copies share their traces, and so do the loops over it.
template <class Function, class Passes = detail::Once>
class CompiledArrayFunction {
  static constexpr bool is_loop = !std::is_same_v<Passes, detail::Once>;

 public:
  CompiledArrayFunction(Function function, detail::Traces traces, Passes passes = {})
      : function_(std::move(function)), traces_(std::move(traces)), passes_(std::move(passes)) {}

  /// Takes tensors, containers of them, and numbers, which the function receives as tensors. Evaluates at once. What is
  /// passed with `std::move` has no value afterwards, and the results may take its memory.
  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    detail::ArrayCall call = call_with(arguments...);
    (detail::give_up<Arguments>(arguments), ...);
    const detail::Leaves results = traces_.call(std::move(call));
    const auto& model = *static_cast<const Result<Arguments...>*>(results.model.get());
    return detail::with_leaves<Tensor>(model, detail::picked_by(detail::leaves_of<Tensor>(model), results.tensors));
  }

  /// A loop that passes the result back as the first argument, and returns the last.
  [[nodiscard]] auto repeated(std::int64_t passes) const
    requires(!is_loop)
  {
    return CompiledArrayFunction<Function, detail::Counted>(function_, traces_, {passes});
  }

  /// Such a loop for as long as `condition` holds, which is tested before each pass. It takes the first argument or all
  /// of them, and is compiled too. It is an error if it still holds after `cap` passes.
  template <class Condition>
  [[nodiscard]] auto repeated_while(Condition condition, std::int64_t cap) const
    requires(!is_loop)
  {
    return CompiledArrayFunction<Function, detail::While<Condition>>(
        function_, traces_, {cap, {std::move(condition), {traces_.context(), {}}}});
  }

  /// The plan that a call with these arguments runs.
  template <class... Arguments>
  [[nodiscard]] std::string plan(const Arguments&... arguments) const {
    return traces_.plan(call_with(arguments...));
  }

  /// Times the kernels of such a call, and attributes the cost to the tags of the only kind that it has, if any.
  template <class... Arguments>
  [[nodiscard]] RunProfile profile(const Arguments&... arguments) const {
    return traces_.profile(call_with(arguments...), std::nullopt);
  }
  template <class... Arguments>
  [[nodiscard]] RunProfile profile_by(const std::string& kind, const Arguments&... arguments) const {
    return traces_.profile(call_with(arguments...), kind);
  }

  /// How often the function has been traced. In an eager context it never is.
  [[nodiscard]] int traces() const { return traces_.count(); }

 private:
  template <class Condition>
  friend struct detail::While;
  friend struct detail::PullingBack;

  template <class... Arguments>
  using Result = std::decay_t<std::invoke_result_t<const Function&, const detail::AsTensorArgument<Arguments>&...>>;

  template <class... Arguments>
  detail::ArrayCall call_with(const Arguments&... arguments) const {
    using Pack = std::tuple<detail::AsTensorArgument<Arguments>...>;
    static_assert(std::is_invocable_v<const Function&, const detail::AsTensorArgument<Arguments>&...>,
                  "a compiled function takes each number as a Tensor, and changes neither itself nor its arguments");
    const Pack pack(arguments...);
    detail::ArrayCall call{.outline = typeid(Pack).name()};
    const auto add = [&](const std::vector<Tensor>& leaves) {
      call.tensors.insert(call.tensors.end(), leaves.begin(), leaves.end());
      call.counts.push_back(leaves.size());
    };
    std::apply([&](const auto&... each) { (add(detail::leaves_of<Tensor>(each, call.outline)), ...); }, pack);
    const auto pack_of = [model = detail::without_tensors(pack)](const std::vector<Tensor>& tensors) -> Pack {
      return detail::with_leaves<Tensor>(model, tensors);
    };
    call.function = [this, pack_of](const std::vector<Tensor>& tensors) {
      const Pack given = pack_of(tensors);
      return detail::taken_apart<Result<Arguments...>>(std::apply(function_, given));
    };
    if constexpr (is_loop) {
      static_assert(std::is_same_v<Result<Arguments...>, std::tuple_element_t<0, Pack>>,
                    "a repeated function returns the type of its first argument");
      call.loop = {passes_.passes, detail::taken_apart(std::get<0>(pack))};
      call.loop->state.tensors.clear();
    }
    if constexpr (requires { passes_.serial(); }) {
      call.loop->condition = [this, pack_of](const std::vector<Tensor>& tensors) {
        const Pack given = pack_of(tensors);
        return std::apply(passes_, given);
      };
      call.loop->condition_serial = passes_.serial();
    }
    return call;
  }

  Function function_;
  detail::Traces traces_;
  Passes passes_;
};

template <class Condition>
struct detail::While {
  std::int64_t passes;
  CompiledArrayFunction<Condition> condition;

  [[nodiscard]] std::uint64_t serial() const { return condition.traces_.serial(); }

  template <class State, class... Others>
  Tensor operator()(const State& state, const Others&... others) const {
    if constexpr (std::is_invocable_v<const Condition&, const State&, const Others&...>) {
      return condition(state, others...);
    } else {
      return condition(state);
    }
  }
};

}  // namespace weft
