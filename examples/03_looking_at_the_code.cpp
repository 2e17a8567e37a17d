// Lesson 3: looking at the code. On its way from a formula to machine code, a kernel can be printed at every step.
#include <weft/weft.hpp>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>
#include <vector>

#include "checks.hpp"

using namespace weft;

int main(int argc, char** /*argv*/) {
  Checks checks;
  const Field u("u", 1), next("next", 1);
  const Symbol alpha("alpha");
  const Assignment diffuse = next() = u() + alpha * (u(1) - 2 * u() + u(-1));

  // create_kernel gives every value a type and checks the assignments. It compiles nothing yet.
  const KernelFunction function = create_kernel(diffuse, {.target = default_device().target(), .default_dtype = f32});
  std::cout << function << "\nA call must supply:\n";
  for (const Parameter& parameter : function.parameters()) {
    std::cout << "  " << parameter.name << ": " << parameter.dtype << (parameter.written ? ", written\n" : "\n");
  }
  std::cout << "Before it writes, a call checks that:\n";
  for (const std::string& constraint : function.constraints()) std::cout << "  " << constraint << '\n';
  checks.that("the kernel has three parameters", function.parameters().size() == 3);

  // The source is LLVM IR on a CPU, and HIP or CUDA on a GPU. Code::Assembly gives the machine's own instructions.
  const Kernel kernel = compile(function);
  const std::string source = kernel.code(Code::Source);
  if (argc > 1) std::cout << source;
  std::cout << "The source has " << std::ranges::count(source, '\n') << " lines. Give any argument to see them.\n";

  // Weft chooses the vector width, the threads and the blocking. You can overrule it, and no choice changes a bit of
  // a field. The interpreter, which defines what a kernel means, gives those bits too.
  const Kernel narrow =
      compile(create_kernel(diffuse, {.default_dtype = f32, .cpu_optim = CpuOptimConfig{.threads = 1, .lanes = 1}}));
  const Kernel interpreted = compile(create_kernel(diffuse, {.jit = interpreter_jit(), .default_dtype = f32}));

  std::vector<float> start(1001);
  for (int i = 0; i < 1001; ++i) start[i] = std::sin(static_cast<float>(i));
  const auto result_of = [&](const Kernel& step) {
    std::vector<float> result(start.size());
    step({{u, start}, {next, result}, {alpha, 0.1}});
    return result;
  };
  checks.that("one cell at a time gives the same bits", result_of(narrow) == result_of(kernel));
  checks.that("and so does the interpreter", result_of(interpreted) == result_of(kernel));

  // A kernel whose result would depend on the order of its cells is refused.
  try {
    create_kernel(u() = u(1) + u(-1));
    checks.that("a race is refused", false);
  } catch (const Error& error) {
    std::cout << "Refused, as it should be: " << error.what() << '\n';
  }
  return checks.verdict();
}
