#include "weft/jit/kernel_cache.hpp"

#include "weft/ir/passes/row_checks.hpp"
#include "weft/jit/own_jit.hpp"

namespace weft::detail {

const LoadedKernel* KernelCache::row_checking(const KernelFunction& function) {
  std::call_once(once_, [&] {
    const bool is_compiled = function.jit() == own_jit(function.target());
    if (!is_compiled && function.jit() != interpreter_jit()) return;
    std::optional<Body> body = with_row_checks(function.body());
    if (!body) return;
    const KernelFunction checking = function_of(std::move(*body), function.config());
    row_checking_ = {checking, is_compiled ? load_on_demand(checking) : load_with_jit(checking)};
  });
  return row_checking_ ? &*row_checking_ : nullptr;
}

}  // namespace weft::detail
