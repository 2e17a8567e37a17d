// Gradients of compiled array functions, by the adjoint of their Programs.
#pragma once

#include <tuple>
#include <utility>

#include "weft/dsl/lazy/contexts/compiled_array_function.hpp"

namespace weft {

struct detail::PullingBack {
  template <class Compiled, class Cotangent, class... Arguments>
  static auto run(const Compiled& function, const Cotangent& cotangent, const Arguments&... arguments) {
    static_assert(std::is_same_v<Cotangent, typename Compiled::template Result<Arguments...>>,
                  "the cotangent has the type of the function's result");
    const std::tuple<AsTensorArgument<Arguments>...> pack(arguments...);
    return with_leaves<Tensor>(pack,
                               function.traces_.pull_back(function.call_with(arguments...), taken_apart(cotangent)));
  }
};

/// The gradient of the sum of `cotangent` times the result, as a tuple with a member like each argument. The
/// cotangent's tensors are broadcast to the result's. Tensors that hold no floats get zeros.
template <class Function, class Passes, class Cotangent, class... Arguments>
[[nodiscard]] auto vjp(const CompiledArrayFunction<Function, Passes>& function, const Cotangent& cotangent,
                       const Arguments&... arguments) {
  return detail::PullingBack::run(function, detail::AsTensorArgument<Cotangent>(cotangent), arguments...);
}

/// The gradient of the sum of the result's elements by the first argument.
template <class Function, class Passes, class... Arguments>
[[nodiscard]] auto grad(const CompiledArrayFunction<Function, Passes>& function, const Arguments&... arguments) {
  return std::get<0>(vjp(function, 1.0, arguments...));
}

}  // namespace weft
