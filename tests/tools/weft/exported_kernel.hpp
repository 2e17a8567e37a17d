#pragma once

#include <memory>
#include <string>

#include "tests/support/random/compare.hpp"

namespace weft::test {

/// A kernel's exported source, compiled and loaded. It is called as the header and the manual say.
class ExportedKernel {
 public:
  /// `compiler` is a shell command that makes a shared library of the source that follows it.
  ExportedKernel(const KernelFunction& function, const std::string& compiler);

  /// `buffers` describe the arrays, or parts of them. A status is thrown as an Error with the exported message.
  NamedResults operator()(const GuardedArguments& arrays, const std::vector<Buffer>& buffers,
                          const std::vector<Argument>& symbols, const std::optional<Box>& box) const;

 private:
  KernelFunction function_;
  std::shared_ptr<void> library_;
};

std::vector<Buffer> buffers_of(const GuardedArguments& arrays);

}  // namespace weft::test
