#include "weft/jit/kernel.hpp"

#include "weft/ir/core/message.hpp"
#include "weft/jit/binding.hpp"
#include "weft/jit/own_jit.hpp"

namespace weft {
namespace {

detail::Binding& binding_of(const std::unique_ptr<detail::Binding>& binding) {
  if (!binding) detail::fail("this 'BoundKernel' has been moved from; bind the kernel again");
  return *binding;
}

}  // namespace

Kernel::Kernel(const KernelFunction& function)
    : function_(function),
      executable_(detail::load_with_jit(function)),
      cache_(std::make_shared<detail::KernelCache>()) {}

Results Kernel::operator()(const std::vector<Argument>& arguments, const CallOptions& options) const {
  return detail::Binding(*this, arguments, options, detail::Binding::Calls::one).run();
}

BoundKernel Kernel::bind(const std::vector<Argument>& arguments, const CallOptions& options) const {
  return BoundKernel(std::make_unique<detail::Binding>(*this, arguments, options, detail::Binding::Calls::many));
}

BoundKernel::BoundKernel(std::unique_ptr<detail::Binding> binding) : binding_(std::move(binding)) {}
BoundKernel::BoundKernel(const BoundKernel& other)
    : binding_(std::make_unique<detail::Binding>(binding_of(other.binding_))) {}
BoundKernel::BoundKernel(BoundKernel&& other) noexcept = default;
BoundKernel::~BoundKernel() = default;

BoundKernel& BoundKernel::operator=(BoundKernel other) noexcept {
  binding_ = std::move(other.binding_);
  return *this;
}

void BoundKernel::set(const Symbol& symbol, Scalar value) { binding_of(binding_).set(symbol, value); }
Results BoundKernel::operator()() const { return binding_of(binding_).run(); }

}  // namespace weft
