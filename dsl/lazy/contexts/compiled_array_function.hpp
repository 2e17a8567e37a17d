#pragma once

#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "weft/dsl/lazy/contexts/containers.hpp"
#include "weft/dsl/lazy/tensors/tensor.hpp"

namespace weft {
namespace detail {

class ContextState;

/// The part of a CompiledArrayFunction that does not depend on its C++ types.
class Traces {
 public:
  struct Outcome {
    std::shared_ptr<const void> model;  ///< a result with the right sizes, keys and plain members
    std::vector<Tensor> tensors;
  };
  using Function = std::function<Outcome(const std::vector<Tensor>&)>;

  explicit Traces(std::shared_ptr<ContextState> context);

  /// `outline` is all that the arguments hold besides these tensors.
  Outcome call(const std::string& outline, std::vector<Tensor> arguments, const Function& function) const;
  [[nodiscard]] int count() const;

 private:
  struct Data;
  std::shared_ptr<Data> data_;
};

/// The tensors at the positions that the numbers give.
std::vector<Tensor> picked_by(const std::vector<Tensor>& numbers, const std::vector<Tensor>& tensors);

template <class T>
using AsTensorArgument = std::conditional_t<std::is_arithmetic_v<T>, Tensor, T>;

}  // namespace detail

/// What `ArrayContext::compile` returns. Copies share their traces.
template <class Function>
class CompiledArrayFunction {
 public:
  CompiledArrayFunction(Function function, std::shared_ptr<detail::ContextState> context)
      : function_(std::move(function)), traces_(std::move(context)) {}

  /// Takes tensors, containers of them, and numbers, which the function receives as tensors. Evaluates at once.
  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    using Pack = std::tuple<detail::AsTensorArgument<Arguments>...>;
    static_assert(std::is_invocable_v<const Function&, const detail::AsTensorArgument<Arguments>&...>,
                  "a compiled function takes each number as a Tensor, and changes neither itself nor its arguments");
    const Pack pack(arguments...);
    const auto result_for = [&](const std::vector<Tensor>& tensors) {
      const Pack given = detail::with_leaves<Tensor>(pack, tensors);
      return std::apply(function_, given);
    };
    using Result = decltype(result_for({}));

    std::string outline = typeid(Pack).name();
    std::vector<Tensor> tensors = detail::leaves_of<Tensor>(pack, outline);
    const auto [model, results] = traces_.call(outline, std::move(tensors), [&](const std::vector<Tensor>& given) {
      const Result result = result_for(given);
      std::vector<Tensor> leaves = detail::leaves_of<Tensor>(result);
      // A hash map's copy may list its members in another order, so the model numbers its tensors.
      std::vector<Tensor> numbers;
      numbers.reserve(leaves.size());
      for (std::size_t position = 0; position < leaves.size(); ++position) numbers.emplace_back(position);
      return detail::Traces::Outcome{std::make_shared<Result>(detail::with_leaves<Tensor>(result, numbers)),
                                     std::move(leaves)};
    });
    const Result& numbered = *static_cast<const Result*>(model.get());
    return detail::with_leaves<Tensor>(numbered, detail::picked_by(detail::leaves_of<Tensor>(numbered), results));
  }

  /// How often the function has been traced. In an eager context it never is.
  [[nodiscard]] int traces() const { return traces_.count(); }

 private:
  Function function_;
  detail::Traces traces_;
};

}  // namespace weft
