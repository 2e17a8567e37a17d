// Foreign memory in any layout, which shows accesses outside its elements.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "weft/jit/kernel.hpp"

namespace weft::test {

struct Placement {
  DType dtype = f64;
  Index components{};
  PerAxis ghost{};
  PerAxis origin{};
  Index order{};          ///< the dimensions, fastest first; empty: 0, 1, ...
  PerAxis spread = 1;     ///< per dimension: 2 skips every other place, and a negative number reverses
  bool aligned = false;   ///< rows of the interior start on 64 bytes, as an Array's do
  bool at_start = false;  ///< the elements begin at a guard page instead of ending at one
};

/// Host memory between two pages that cannot be touched. Bytes that belong to no element hold a canary.
class GuardedArray {
 public:
  GuardedArray(const Index& shape, const Placement& placement);

  [[nodiscard]] const Buffer& buffer() const { return buffer_; }
  [[nodiscard]] View view() const { return {buffer_, rank_}; }
  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  [[nodiscard]] bool canaries_intact() const;

 private:
  std::shared_ptr<void> mapping_;
  std::span<std::byte> bytes_;
  Buffer buffer_;
  int rank_;
};

using GuardedArguments = std::vector<std::pair<Field, GuardedArray>>;

/// Calls the kernel on views of the arrays. For a GPU they are copied there and back, canaries and all.
Results call_guarded(const Kernel& kernel, const GuardedArguments& arrays, std::vector<Argument> others = {},
                     const CallOptions& options = {});

}  // namespace weft::test
