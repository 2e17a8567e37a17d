#include "weft/jit/export_object.hpp"

#include <algorithm>
#include <array>

#include "weft/ir/core/message.hpp"
#include "weft/jit/cpu/cpu_jit.hpp"
#include "weft/runtime/files/atomic_file.hpp"
#include "weft/runtime/files/process.hpp"

namespace weft {
namespace {

std::vector<std::string> compiler_command(const KernelFunction& function, const ObjectOptions& options) {
  const Target target = function.target();
  const std::string& architecture = options.architecture;
  // hipcc and nvcc hand their arguments to a shell.
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_:+").find(c) != std::string_view::npos;
  };
  if (!std::ranges::all_of(architecture, is_plain) || (target != Target::Cpu && architecture.empty())) {
    detail::fail("an object for ", target, " needs an architecture such as ",
                 std::array{"x86-64-v3", "gfx90a", "sm_90"}.at(static_cast<int>(target)), ", but was given ",
                 detail::quote(architecture));
  }
  if (target != Target::Cpu && options.openmp) detail::fail("'openmp' is for the CPU, but the kernel is for ", target);
  if (target == Target::Hip) return {"hipcc", "-O3", "-fPIC", "-ffp-contract=off", "--offload-arch=" + architecture};
  if (target == Target::Cuda) return {"nvcc", "-O3", "-Xcompiler=-fPIC", "--fmad=false", "-arch=" + architecture};

  const std::array levels{"x86-64", "x86-64-v3", "x86-64-v4"};
  std::vector<std::string> command{"cc", "-std=c11", "-O3", "-fPIC", "-ffp-contract=off", "-fno-math-errno"};
  command.push_back("-march=" + (architecture.empty()
                                     ? levels.at(static_cast<int>(detail::chosen_instruction_set(function)))
                                     : architecture));
  if (options.openmp) command.emplace_back("-fopenmp");
  return command;
}

}  // namespace

ExportedObject export_object(const std::vector<KernelFunction>& functions, const ObjectOptions& options) {
  ExportedSource exported = export_source(functions);
  std::vector<std::string> command = compiler_command(functions[0], options);
  if (!options.compiler.empty()) command[0] = options.compiler;

  const detail::ScratchFolder folder;
  const std::array names{"kernels.c", "kernels.hip", "kernels.cu"};
  const std::string source = folder / names.at(static_cast<int>(functions[0].target()));
  detail::write_file(source, exported.source);
  command.insert(command.end(), {"-c", source, "-o", folder / "kernels.o"});
  const detail::Outcome outcome = detail::run_program(command);
  if (outcome.status != 0) {
    constexpr std::size_t longest = 4000;
    detail::fail(detail::quote(command[0]), " could not compile kernel ", detail::quote(functions[0].name()), ":\n",
                 (outcome.errors + outcome.output).substr(0, longest));
  }
  return {std::move(exported.header), detail::read_file(folder / "kernels.o")};
}

ExportedObject export_object(const KernelFunction& function, const ObjectOptions& options) {
  return export_object(std::vector{function}, options);
}

}  // namespace weft
