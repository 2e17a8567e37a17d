#include "weft/dsl/adjoint/differentiate.hpp"

#include <algorithm>

#include "weft/dsl/adjoint/gradient_run.hpp"
#include "weft/ir/core/message.hpp"

namespace weft {

Array Gradients::array(const Field& field) const {
  const auto found = std::ranges::find(arrays_, field, &std::pair<Field, Array>::first);
  if (found == arrays_.end())
    detail::fail("there is no gradient by ", detail::quote(field.name()), "; list it in '.fields'");
  return found->second;
}

double Gradients::by_symbol(const Symbol& symbol) const {
  const auto found = std::ranges::find_if(numbers_, [&](const auto& entry) { return entry.first.same_as(symbol); });
  if (found == numbers_.end())
    detail::fail("there is no gradient by ", detail::quote(symbol.name()), "; list it in '.symbols'");
  return found->second;
}

Gradients differentiate(Simulation& simulation, std::int64_t steps, const Expr& objective,
                        const GradientOptions& options) {
  return Adjoint(simulation, steps, objective, options).run();
}

Adjoint::Adjoint(Simulation& simulation, std::int64_t steps, const Expr& objective, GradientOptions options)
    : run_(std::make_unique<detail::adjoint::GradientRun>(simulation, steps, std::vector{objective},
                                                          std::move(options))) {}

Adjoint::Adjoint(Adjoint&& other) noexcept = default;
Adjoint& Adjoint::operator=(Adjoint&& other) noexcept = default;
Adjoint::~Adjoint() = default;

Gradients Adjoint::run() {
  if (!run_) detail::fail("this 'Adjoint' has been moved from");
  return run_->run();
}

}  // namespace weft
