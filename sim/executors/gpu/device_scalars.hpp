#pragma once

#include <optional>
#include <vector>

#include "weft/runtime/gpu/gpu.hpp"
#include "weft/sim/executors/executor.hpp"
#include "weft/targets/gpu/print/scalars.hpp"

namespace weft::detail {

/// The symbols of a QueuedTask on the device: those that it sets, `time_step()`, and what its scalars read.
/// Everything is added before `load`, and tasks are queued between `upload` and `download`.
class DeviceScalars {
 public:
  DeviceScalars(const QueuedTask& task, Workspace& workspace);

  /// The word from which kernels must read this symbol, unless they can take its value from the host.
  std::optional<int> resident_word(const Symbol& symbol, DType type);

  /// Starts a group, which first takes the results of `reducer` if there is one. Returns its number.
  int add_group(const KernelFunction* reducer);
  void add_to_group(int group, const ScalarTask& task);

  void load();

  [[nodiscard]] std::uint64_t* address(int word) const { return static_cast<std::uint64_t*>(memory_.get()) + word; }
  [[nodiscard]] std::uint64_t* partials() const { return address(static_cast<int>(words_.size())); }

  /// Sends the values that have changed on the host.
  void upload();
  /// Waits for the values that the tasks have set, if they set any.
  void download();

  void set(std::uint64_t* word, std::uint64_t bits, void* stream) const;
  void run_group(int group, void* stream);
  void count_step(void* stream) const;

 private:
  struct Word {
    SymbolSlot* slot = nullptr;
    DType type = f64;
    bool defined = false;                 ///< the device has a value
    std::optional<std::uint64_t> bits{};  ///< that value, if the host knows it
  };

  int word_for(const Symbol& symbol, DType type);

  SymbolValues& symbols_;
  const Gpu& gpu_;
  void* stream_;
  std::vector<Word> words_;
  int written_ = 0;  // these words come first
  std::optional<int> time_;
  std::int64_t uploaded_step_ = 0;
  std::size_t partial_bytes_ = 0;
  std::vector<ScalarGroup> groups_;
  GpuHandle memory_;
  GpuHandle module_;
  void* set_word_ = nullptr;
  void* count_up_ = nullptr;
  std::vector<void*> entries_;  // by group
};

}  // namespace weft::detail
