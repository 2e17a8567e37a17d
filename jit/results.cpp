#include "weft/jit/results.hpp"

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"

namespace weft {

using detail::quote;

std::span<Scalar> Results::receive(const KernelFunction& function) {
  function_ = function;
  const std::size_t count = function.body().reductions.size();
  if (count <= few_.size()) return std::span(few_).first(count);
  many_.resize(count);
  return many_;
}

Scalar Results::scalar(const Symbol& symbol) const {
  for (std::size_t i = 0; function_ && i < function_->body().reductions.size(); ++i) {
    const detail::Reduction& reduction = function_->body().reductions[i];
    if (reduction.symbol && reduction.symbol->same_as(symbol))
      return (many_.empty() ? few_[i] : many_[i]).cast(reduction.result_type);
  }
  detail::fail("the call has no result ", quote(symbol.name()), "; only a symbol given to set_sum or its kin has one");
}

Scalar Results::fitted(const Symbol& symbol, DType type) const {
  const Scalar value = scalar(symbol);
  const std::optional<Scalar> result = value.fitted(type);
  if (!result)
    detail::fail("the result ", quote(symbol.name()), " is ", value, ", which ", type, " cannot hold; get it as ",
                 value.dtype());
  return *result;
}

}  // namespace weft
