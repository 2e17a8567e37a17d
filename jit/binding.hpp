#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "weft/ir/call/check_call.hpp"
#include "weft/jit/gpu_placement.hpp"
#include "weft/jit/kernel.hpp"
#include "weft/jit/kernel_cache.hpp"
#include "weft/runtime/array_storage.hpp"

namespace weft::detail {

/// A kernel's arguments, matched to its parameters, checked, and ready to run.
class Binding {
 public:
  enum class Calls : std::uint8_t { one, many };

  Binding(Kernel kernel, const std::vector<Argument>& arguments, const CallOptions& options, Calls calls);
  Binding(const Binding& other);
  Binding& operator=(const Binding&) = delete;
  ~Binding() = default;

  void set(const Symbol& symbol, Scalar value);
  Results run();

 private:
  struct HeldArray {
    ArrayStorage* storage;
    Intent intent;
    int field;
    std::optional<std::uint64_t> stamp{};  ///< of contents that the checks have read
  };

  /// A list that the checks have read, in memory that its owner may write between calls.
  struct ListedView {
    int field;
    std::uint64_t hash;
  };

  void check(std::vector<Scalar> symbols);
  [[nodiscard]] std::shared_ptr<void> watch(const KernelFunction& function, Invocation& invocation) const;
  [[nodiscard]] const KernelFunction& running() const {
    return row_checking_ != nullptr ? row_checking_->function : kernel_.function();
  }
  [[nodiscard]] std::uint64_t hash_of_view(int field) const;
  void follow_lists();
  void acquire_arrays();
  void launch(std::span<Scalar> results, void* stream) const;
  void launch_on_gpu(std::span<Scalar> results);
  [[nodiscard]] Device device() const { return gpu_ ? gpu_->device() : Device::host(); }

  Kernel kernel_;
  const Body& body_;
  CallOptions options_;
  Calls calls_;
  std::vector<ArgumentValue> fields_;
  std::optional<GpuPlacement> gpu_;
  std::vector<Scalar> symbols_;

  std::vector<HeldArray> arrays_;
  std::vector<ListedView> views_;
  const LoadedKernel* row_checking_ = nullptr;  ///< runs in the kernel's place if a list can change unseen
  bool has_run_ = false;
  std::vector<bool> structural_;
  Invocation invocation_;
  std::shared_ptr<void> report_;    ///< where the checks write, if there are any
  std::unique_ptr<Launch> launch_;  ///< null if there are no cells
};

}  // namespace weft::detail
