// The kernels that `show` looks at.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/weft/subject/inputs.hpp"
#include "tools/weft/subject/subject.hpp"
#include "weft/jit/gpu/gpu_use.hpp"
#include "weft/targets/gpu/print/fixed_calls.hpp"

namespace weft::tool {

/// A kernel of a Program, or the kernel of a text.
struct Part {
  KernelFunction function;
  std::string name{};
  std::string label{};                ///< empty for the kernel of a text
  int number = 1;                     ///< among the kernels of a step
  std::vector<std::string> stages{};  ///< that it computes, by name
  double cells = 1;                   ///< that it computes in one step, for each cell of the grid

  // What decides its code.
  std::string use{};                 ///< a word or two, such as "tiles"
  std::optional<Invocation> call{};  ///< without one, the code is that for arrays of `size`
  Index size{};                      ///< empty: large ones
  std::optional<InstructionSet> level{};
  detail::GpuUse gpu_use{};
  std::vector<int> resident{};

  /// On a GPU, these further kernels may become one with it.
  std::vector<KernelFunction> joined{};
  std::function<detail::FixedKernel()> print_joined{};
};

enum class Phase : std::uint8_t {
  written,   ///< the statements
  fused,     ///< the kernels of the plan
  compiled,  ///< each form in which they run
};

/// What a command looks at: a text at one size, or of that only what one name stands for.
class Selection {
 public:
  /// `name` is that of a stage or a kernel, or a kernel's number. The subject must outlive this.
  Selection(const Subject& subject, const Inputs& inputs, Index size, std::string name = {});

  [[nodiscard]] const Subject& subject() const { return subject_; }
  [[nodiscard]] const Index& size() const { return size_; }
  [[nodiscard]] bool is_whole() const { return name_.empty() || subject_.script().kernel; }

  /// Of the whole text.
  [[nodiscard]] const detail::Plan& plan() const;

  /// Without the kernels that were not asked for, and the reasons that concern only those.
  [[nodiscard]] detail::Plan narrowed_plan() const;

  /// They must not outlive this.
  [[nodiscard]] std::vector<Part> parts(Phase phase) const;

 private:
  [[nodiscard]] Lists lists() const;
  [[nodiscard]] std::vector<Part> compiled_for_cpu() const;

  const Subject& subject_;
  const Inputs& inputs_;
  Index size_;
  std::string name_;
  mutable std::optional<detail::Plan> plan_;
  mutable std::optional<Simulation> simulation_;
};

/// The statements of a step.
std::vector<Part> written_parts(const detail::Plan& plan);

}  // namespace weft::tool
