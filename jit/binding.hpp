#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "weft/ir/call/check_call.hpp"
#include "weft/jit/gpu_placement.hpp"
#include "weft/jit/kernel.hpp"
#include "weft/runtime/array_storage.hpp"

namespace weft::detail {

/// A kernel's arguments, matched to its parameters, checked, and ready to run.
class Binding {
 public:
  Binding(Kernel kernel, const std::vector<Argument>& arguments, const CallOptions& options);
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

  void check(std::vector<Scalar> symbols);
  void acquire_arrays();
  void launch(std::span<Scalar> results, void* stream) const;
  void launch_on_gpu(std::span<Scalar> results);
  [[nodiscard]] Device device() const { return gpu_ ? gpu_->device() : Device::host(); }

  Kernel kernel_;
  const Body& body_;
  CallOptions options_;
  std::vector<ArgumentValue> fields_;
  std::optional<GpuPlacement> gpu_;
  std::vector<Scalar> symbols_;

  std::vector<HeldArray> arrays_;
  std::vector<bool> structural_;
  Invocation invocation_;
  std::unique_ptr<Launch> launch_;  ///< null if there are no cells
};

}  // namespace weft::detail
