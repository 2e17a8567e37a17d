#pragma once

#include <memory>

#include "tests/support/kernels.hpp"

namespace weft::test {

/// The interpreter, counting the kernels that it loads and their runs.
class CountingInterpreter final : public Jit {
 public:
  [[nodiscard]] std::shared_ptr<const Executable> load(const KernelFunction& function) const override {
    ++loads;
    return std::make_shared<Counted>(interpreter_jit()->load(function), runs);
  }

  mutable int loads = 0;
  mutable int runs = 0;

 private:
  struct CountedLaunch final : Launch {
    CountedLaunch(std::unique_ptr<Launch> launch, int& counter) : inner(std::move(launch)), count(counter) {}
    void set_scalar(int index, Scalar value) override { inner->set_scalar(index, value); }
    void run(std::span<Scalar> results, void* stream) const override {
      ++count;
      inner->run(results, stream);
    }
    std::unique_ptr<Launch> inner;
    int& count;
  };

  struct Counted final : Executable {
    Counted(std::shared_ptr<const Executable> executable, int& counter)
        : inner(std::move(executable)), count(counter) {}
    [[nodiscard]] std::unique_ptr<Launch> prepare(const Invocation& invocation) const override {
      return std::make_unique<CountedLaunch>(inner->prepare(invocation), count);
    }
    [[nodiscard]] std::string code(Code form) const override { return inner->code(form); }
    std::shared_ptr<const Executable> inner;
    int& count;
  };
};

/// A fixture with contexts whose work is counted.
struct CountedContexts {
  std::shared_ptr<CountingInterpreter> jit = std::make_shared<CountingInterpreter>();
  LazyContext lazy{Device::host(), {.jit = jit}};
  EagerContext eager{Device::host(), {.jit = jit}};
  Tensor x = lazy.thaw(listed(f64, {1, 2, 3}));
};

}  // namespace weft::test
